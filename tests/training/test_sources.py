"""The lists of photos: the user's own table, and the public sets' layouts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from python_training.data import sources
from python_training.data.prepare import read_photo
from python_training.data.table import groups_in, rated_folder
from python_training.errors import TrainingError
from tests.support.measures import difference
from tests.support.photos import portrait
from tests.support.samples import PROFILE, converted, encoded, rgb_profile, tags, write_files

CLEAN = "file,score,gender\na.jpg,3.5,female\nsub/é b.jpg,-2,male\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "sub").mkdir()
    for name in ("a.jpg", "sub/é b.jpg"):
        (folder / name).touch()

    def read(text, encoding="utf-8", **options):
        (folder / "ratings.csv").write_bytes(text.encode(encoding))
        return rated_folder(folder, folder / "ratings.csv", **options)

    return read


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    start=st.sampled_from(["", "\ufeff", "Our study\n\n"]),
    windows=st.booleans(),
    decomposed=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    read, delimiter, newline, start, windows, decomposed
):
    text = CLEAN.replace(",", delimiter).replace("\n", newline).replace("score", "Score ")
    if "," not in delimiter:
        text = text.replace("3.5", "3,5")
    if windows:
        text = text.replace("/", "\\")
    if decomposed:
        text = text.replace("é", "e\u0301")
    entries = read(start + text)
    assert entries == read(CLEAN)
    assert [(entry.score, entry.gender) for entry in entries] == [(3.5, "female"), (-2, "male")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("file,score\na.jpg,3,5\n", "line 2 has more cells"),
        ("file,score,score\na.jpg,1,2\n", r"'score \(column 2\)', 'score \(column 3\)'"),
        (CLEAN.replace("3.5", "good"), "line 2: the rating 'good' is not a number"),
        (CLEAN.replace("3.5", '"1,020"'), "could be 1.02 or 1020"),
        (CLEAN.replace("3.5", "3,5"), "line 2 has more cells"),
        (CLEAN.replace("gender", "split"), "the split must be"),
        (CLEAN.replace("3.5", "-2"), "different scores"),
    ],
)
def test_a_bad_table_is_explained(read, text, message):
    with pytest.raises(TrainingError, match=message):
        read(text)


def test_it_takes_the_layouts_and_the_options_of_the_analysis(read):
    long = "rater,file,rating\nx,a,3\ny,a,4\nx,é b,2\ny,é b,NA\nx,c.jpg,1\n"
    entries = read(long, left_out=(left_out := []).append)
    assert [(entry.path.name, entry.score) for entry in entries] == [("a.jpg", 3.5), ("é b.jpg", 2)]
    assert left_out == ["c.jpg: no such photo"]
    summary = "Photo,M,S.D.\na,3.52,1.13\né b,2.21,0.94\n"
    with pytest.raises(TrainingError, match="--score-column"):
        read(summary)
    assert [entry.score for entry in read(summary, score_column="M")] == [3.52, 2.21]


def test_a_photos_split_and_fold_depend_on_its_name_alone(read):
    assert [(entry.split, entry.fold) for entry in read(CLEAN)] == [("validation", 5), ("train", 5)]


def test_the_groups_of_evaluated_faces_come_from_a_table_without_ratings(tmp_path):
    for name in ("001.jpg", "002.jpg"):
        (tmp_path / name).touch()
    (table := tmp_path / "people.csv").write_text("id;Gender;ethnicity\n1;F;Black\n2;male;\n")
    assert groups_in(tmp_path, table) == {"001.jpg": ["female", "black"], "002.jpg": ["male", ""]}
    table.write_text("id,gender\nothers,male\n")
    assert groups_in(tmp_path, table) == {}


def test_another_encoding_is_named_as_the_cause(read):
    with pytest.raises(TrainingError, match="UTF-8"):
        read(CLEAN, "cp1252")


def test_scuts_first_fold_and_the_papers_faces_are_test_faces(tmp_path):
    for fold, name in enumerate(["CM1", "AF84", "AF2", "CF3", "AM4"], 1):
        lists = (
            tmp_path / f"train_test_files/5_folders_cross_validations_files/cross_validation_{fold}"
        )
        lists.mkdir(parents=True)
        (lists / f"test_{fold}.txt").write_text(f"{name}.jpg 2.5\r\n")
    entries = sources.scut(tmp_path)
    assert [entry.split == "test" for entry in entries] == [True, True, False, False, False]
    assert (entries[0].ethnicity, entries[0].gender, entries[4].fold) == ("caucasian", "male", 5)


def test_a_mebeauty_photo_in_two_splits_is_a_test_face(tmp_path):
    (tmp_path / "scores").mkdir()
    for split, names in {"train": ["a (1)", "b"], "val": ["c"], "test": ["b"]}.items():
        lines = [f"./crops/male/black/{name}.jpg 6.5\n" for name in names]
        (tmp_path / f"scores/{split}_2022.txt").write_text("".join(lines))
    splits = {entry.path.stem: entry.split for entry in sources.mebeauty(tmp_path)}
    assert splits == {"a (1)": "train", "b": "test", "c": "validation"}


def test_celeba_photos_are_matched_to_their_people(tmp_path):
    (tmp_path / "identity_CelebA.txt").write_text("000001.jpg 7\n000002.jpg 9\n")
    for name in ("000001.jpg", "9_000002.jpg", "cover.jpg"):
        (tmp_path / name).touch()
    assert [entry.person for entry in sources.people(tmp_path)] == ["7", "9"]


def test_photos_are_read_as_the_product_shows_them(tmp_path):
    wide = rgb_profile((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 2.2)
    stored = converted(portrait(), PROFILE, wide, np.uint8)
    assert difference(stored, portrait()).mean() > 2
    files = {
        "wide.png": encoded(stored, "PNG", icc_profile=wide),
        "phone.HEIC": encoded(portrait(), "HEIF", quality=95),
        "sideways.png": encoded(np.rot90(portrait()), "PNG", exif=tags(Orientation=6)),
    }
    write_files({tmp_path / name: data for name, data in files.items()})
    photos = sources.photos_in(tmp_path)
    assert len(photos) == len(files)
    for path in photos:
        assert difference(read_photo(path), portrait()).mean() < 1
    grey = portrait()[..., 1]
    write_files({tmp_path / "deep.png": encoded(grey * np.uint16(257), "PNG")})
    assert np.array_equal(read_photo(tmp_path / "deep.png"), np.dstack([grey] * 3))
    write_files({tmp_path / "alpha.png": encoded(np.dstack([portrait(), grey]), "PNG")})
    assert np.array_equal(read_photo(tmp_path / "alpha.png"), portrait())
