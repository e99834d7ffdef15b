"""`fagans attributes` and `fagans score`, and their Python classes."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fagans_fast import ModelError
from fagans_fast.attributes import NAMES, AttributeReader, Scorer, read_folder
from fagans_fast.cli import main
from fagans_fast.models.bundle import BUILT_IN, SHIPPED, Bundle
from tests.support.photos import DATA, london, needs_shared, portrait, resized
from tests.support.samples import encoded, tags, write_files

MALE, SMILING = NAMES.index("Male"), NAMES.index("Smiling")
KINDS = ("attributes", "scorer", "translator")


@pytest.fixture(scope="module")
def reader():
    return AttributeReader()


@pytest.fixture(scope="module")
def scorer():
    return Scorer()


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jpeg = encoded(portrait(), "JPEG")
    write_files(
        {
            "=cmd/照片 é.jpg": jpeg,
            "=cmd/blank.png": encoded(np.zeros((64, 64, 3), np.uint8), "PNG"),
            "=cmd/cut.jpg": jpeg[:300],
            "=cmd/ratings.csv": b"file,score\n",
            "=cmd/.hidden.jpg": jpeg,
            "=cmd/sub/two.jpg": encoded(np.hstack([portrait(), portrait()[:, ::-1]]), "JPEG"),
        }
    )
    return "=cmd"


def people():
    with (DATA / "london/people.csv").open() as table:
        return list(csv.DictReader(table))


@pytest.mark.lower_bounds
def test_the_attributes_of_a_known_portrait(reader):
    (face,) = reader(portrait())
    assert (face.probabilities.shape, face.probabilities.dtype) == ((40,), np.float32)
    present = set(np.array(NAMES)[face.probabilities >= reader.thresholds])
    assert {"Smiling", "Mouth_Slightly_Open", "No_Beard"} <= present
    assert not {"Male", "Eyeglasses", "Bald", "Wearing_Hat", "Black_Hair"} & present


def test_faces_are_numbered_and_placed_as_by_plan(reader, scorer, enhancer):
    image = np.hstack([portrait(), portrait()[:, ::-1]])
    planned = [(face.index, face.box, face.size) for face in enhancer.plan(image)]
    assert len(planned) == 2
    for read in (reader, scorer):
        assert [(face.index, face.box, face.size) for face in read(image)] == planned


def test_every_input_type_gives_the_same_probabilities(reader, tmp_path):
    path = tmp_path / "sideways.png"
    path.write_bytes(encoded(np.rot90(portrait()), "PNG", exif=tags(Orientation=6)))
    (expected,) = reader(portrait())
    for image in (path, str(path), path.read_bytes(), Image.open(path)):
        assert np.array_equal(reader(image)[0].probabilities, expected.probabilities)
    # Their crops differ in the last bit, which a network of 8 bits can round either way.
    for (face,) in (reader(portrait() * np.uint16(257)), reader(portrait()[..., ::-1], bgr=True)):
        assert abs(face.probabilities - expected.probabilities).mean() < 0.015


def test_size_and_roll_change_little(reader, scorer):
    (expected,), (rated,) = reader(portrait()), scorer(portrait())
    for image in (resized(portrait(), 0.5), resized(portrait(), 3), np.rot90(portrait())):
        assert abs(reader(image)[0].probabilities - expected.probabilities).mean() < 0.03
        assert abs(scorer(image)[0].score - rated.score) < 0.3


@needs_shared
def test_gender_and_smiles_of_faces_from_another_source(reader):
    right = []
    for person in people()[::2]:
        neutral, smiling = (
            reader(london(person["id"], view), quality="fast")[0].probabilities
            for view in ("neutral_front", "smiling_front")
        )
        male = neutral[MALE] >= reader.thresholds[MALE]
        # Half of these smiles are too slight to count as one in CelebA.
        right.append([male == (person["gender"] == "male"), smiling[SMILING] > neutral[SMILING]])
        assert neutral[SMILING] < reader.thresholds[SMILING]
    assert np.mean(right, axis=0).min() >= 0.9


@needs_shared
def test_scores_correlate_with_an_unseen_data_sets_ratings(scorer):
    faces = [scorer(london(person["id"]), quality="fast")[0] for person in people()]
    ratings = [float(person["mean_rating"]) for person in people()]
    assert np.corrcoef([face.score for face in faces], ratings)[0, 1] > 0.36  # p < 0.01
    percentiles = [face.percentile for face in sorted(faces, key=lambda face: face.score)]
    assert percentiles == sorted(percentiles)


def test_a_folder_is_read_in_order_and_a_bad_file_does_not_stop_it(reader, photos):
    readings = list(read_folder([photos, "missing.jpg", f"{photos}/ratings.csv"], reader))
    assert [(r.path.name, len(r.faces), bool(r.error)) for r in readings] == [
        ("blank.png", 0, False),
        ("cut.jpg", 0, True),
        ("two.jpg", 2, False),
        ("照片 é.jpg", 1, False),
        ("missing.jpg", 0, True),
        ("ratings.csv", 0, True),
    ]
    alone = AttributeReader(threads=1)(readings[3].path)
    assert np.array_equal(readings[3].faces[0].probabilities, alone[0].probabilities)


def test_the_table_and_the_json_hold_every_photo(reader, photos, capsys):
    assert main(["attributes", photos, "-o", "out/table.csv"]) == 1
    assert "cut.jpg: the JPEG file is damaged" in capsys.readouterr().err
    with Path("out/table.csv").open(encoding="utf-8-sig") as table:
        blank, cut, left, right, single = csv.DictReader(table)
    assert (blank["file"], blank["note"]) == ("'=cmd/blank.png", "no face found")
    assert (cut["Smiling"], left["face"], right["face"]) == ("", "0", "1")
    expected = reader(f"{photos}/照片 é.jpg")[0].probabilities
    assert np.allclose([float(single[name]) for name in NAMES], expected, atol=1e-4)

    assert main(["attributes", photos, "-o", "all.json"]) == 1
    assert main(["attributes", photos, "--json"]) == 1
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert lines == json.loads(Path("all.json").read_bytes())
    assert lines[3]["faces"][0]["Smiling"] == float(single["Smiling"])
    assert [bool(line["error"]) for line in lines] == [False, True, False, False]

    assert main(["attributes", f"{photos}/照片 é.jpg"]) == 0
    assert f"Smiling {expected[SMILING]:.2f}" in capsys.readouterr().out


def test_score_lists_the_best_shot_first(photos, capsys):
    write_files({f"{photos}/a dark one.jpg": encoded(portrait() // 4, "JPEG")})
    main(["score", photos, "--csv"])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    by_photo = {}
    for row in rows[:-2]:
        by_photo.setdefault(row["file"], []).append(float(row["score"]))
    means = [np.mean(scores) for scores in by_photo.values()]
    assert len(means) == 3
    assert means == sorted(means, reverse=True)
    assert all(row["note"] for row in rows[-2:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["=cmd", "-o", "=cmd/ratings.csv"], "exists"),
        (["=cmd", "-o", "=cmd/照片 é.jpg", "--overwrite"], "must end in .csv"),
        (["=cmd", "-o", "a.csv", "--json"], "does not go with"),
        (["=cmd", "--min-face", "1"], "min_face must be"),
        (["=cmd", "--threads", "0"], "threads must be"),
        (["=cmd", "--model", "=cmd"], "cannot read the model manifest"),
        (["=cmd/sub", "--max-megapixels", "0.1"], "too large"),
        (["empty", "-o", "a.csv"], "there are no photos in empty"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(photos, arguments, message, capsys):
    Path("empty").mkdir()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(["attributes", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_model_is_verified_and_its_digest_follows_its_weights(reader, scorer, tmp_path):
    folder = shutil.copytree(SHIPPED / "attributes", tmp_path / "模型")
    assert AttributeReader(folder).digest == reader.digest != scorer.digest
    (folder / "attributes.onnx").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"attributes\.onnx .* is damaged"):
        AttributeReader(folder)
    with pytest.raises(ModelError, match="another kind"):
        Scorer(BUILT_IN["natural"])


def test_the_models_state_their_terms_and_stay_under_thirty_megabytes():
    for bundle in (Bundle.open(SHIPPED / kind) for kind in KINDS):
        assert "Non-commercial" in bundle.terms
        assert not bundle.commercial_use
    assert sum(file.stat().st_size for kind in KINDS for file in (SHIPPED / kind).iterdir()) < 3e7
