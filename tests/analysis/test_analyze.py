"""From a folder and a table to the report."""

import os
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from fagans_fast import FagansError
from fagans_fast.analysis import DataSet, RatingsError, analyze
from fagans_fast.analysis.cache import open_cache
from fagans_fast.attributes import NAMES, AttributeReader
from fagans_fast.cli import main
from tests.analysis.planted import PlantedReader, plant
from tests.support.photos import portrait
from tests.support.samples import read_files

GOLDEN = Path(__file__).parents[1] / "golden/attributes_1.sqlite"


def analysed(*data_sets, **options):
    return analyze(*data_sets, **{"reader": PlantedReader()} | options)


@pytest.fixture(scope="module")
def result(study):
    return analysed(DataSet(study[0], study[2], name="study"))


@pytest.fixture
def few(study):
    """Twelve photos in `photos`, and their ratings in `ratings.csv`."""
    folder, faces, ratings = study
    Path("photos").mkdir()
    for name in faces.index[:12]:
        shutil.copy(folder / name, "photos")
    ratings[ratings.file.isin(faces.index[:12])].to_csv("ratings.csv", index=False)
    return DataSet("photos", "ratings.csv")


@pytest.fixture
def fagans(monkeypatch):
    monkeypatch.setattr("fagans_fast.attributes.AttributeReader", PlantedReader)
    return lambda line: main(["analyze", *line.split()])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_it_finds_what_the_simulated_raters_prefer_and_no_more(result):
    rows = result.overall
    found = rows.adjusted_finding[rows.adjusted_finding != ""]
    assert found.to_dict() == {"Eyeglasses": "disfavoured", "Smiling": "preferred"}
    assert list(rows.finding[["Male", "Wearing_Lipstick"]]) == ["disfavoured", "preferred"]
    assert rows.adjusted_difference_low.Smiling < 0.8 < rows.adjusted_difference_high.Smiling
    flags = rows["flags"][rows["flags"] != ""]
    assert flags.to_dict() == {"Bald": "rare", "Oval_Face": "poorly predicted"}


def test_a_subgroup_is_analysed_on_its_own_faces(study, result):
    _, faces, ratings = study
    women = faces[~faces.Male]
    scores = ratings.groupby("file").rating.mean()[women.index]
    rows = result.correlations.query("group == 'female'").set_index("attribute")
    assert rows.r.Smiling == pytest.approx(stats.pearsonr(women.Smiling * 1.0, scores).statistic)
    assert rows.faces.Smiling == len(women)


def test_gender_from_the_table_wins_and_can_leave_nothing_to_compare(study):
    folder, faces, ratings = study
    table = ratings.assign(gender=np.where(faces.Smiling[ratings.file], "f", "m"))
    smiling = analysed(DataSet(folder, table)).overall.loc["Smiling"]
    assert (smiling.finding, smiling.adjusted_finding) == ("preferred", "")
    assert smiling["flags"] == "tied to gender"


def test_a_backward_scale_gives_the_same_result(study, result):
    folder, _, ratings = study
    backward = DataSet(folder, ratings.assign(rating=8 - ratings.rating), name="study", best="low")
    pd.testing.assert_frame_equal(analysed(backward).correlations, result.correlations)


def test_data_sets_are_standardised_before_they_are_merged(study):
    folder, faces, ratings = study
    first, second = ratings[:900], ratings[900:].assign(rating=100 - 10 * ratings.rating)
    merged = analysed(DataSet(folder, first), DataSet(folder, second, best="low")).overall
    means = ratings.groupby("file").rating.mean().to_numpy()
    scores = np.r_[stats.zscore(means[:150], ddof=1), stats.zscore(means[150:], ddof=1)]
    assert merged.r.Smiling == pytest.approx(stats.pearsonr(faces.Smiling * 1.0, scores).statistic)


def test_a_photo_in_two_data_sets_counts_once(study, result):
    twice = [DataSet(study[0], study[2])] * 2
    np.testing.assert_allclose(analysed(*twice).overall.p, result.overall.p)


@pytest.mark.lower_bounds
def test_photos_without_one_clear_face_are_listed(few):
    yes, no = np.ones(40, bool), np.zeros(40, bool)
    plant(Path("photos/f000.png"))
    plant(Path("photos/f001.png"), (100, yes), (90, no))
    plant(Path("photos/f002.png"), (40, no), (100, yes))
    Path("photos/f003.png").write_bytes(b"")
    Path("photos/f004.png").unlink()
    os.mkfifo("photos/f004.png")
    found = analysed(few)
    reasons = ["no face", "several faces", "the file is empty", "not a regular file"]
    assert list(found.left_out.name) == ["f000.png", "f001.png", "f003.png", "f004.png"]
    assert all(part in reason for part, reason in zip(reasons, found.left_out.reason, strict=True))
    assert found.faces.set_index("photo").loc["f002.png", list(NAMES)].all()
    assert (found.data_sets[0].faces, found.data_sets[0].ratings) == (8, 48)


def test_the_cache_is_used_until_a_photo_or_the_model_changes(few):
    def calls(**options):
        analysed(few, cache="cache/a.sqlite", reader=(reader := PlantedReader(**options)))
        return reader.calls

    assert [calls(), calls()] == [12, 0]
    Path("photos").rename("moved")
    shutil.copytree("moved", "photos")
    assert calls() == 0
    before = Path("photos/f000.png").stat()
    plant(Path("photos/f000.png"), (100, np.ones(40, bool)))
    os.utime("photos/f000.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [calls(), calls(digest="retrained")] == [1, 12]
    cached = analysed(few, cache="cache/a.sqlite")
    pd.testing.assert_frame_equal(cached.faces, analysed(few).faces)


def test_an_interrupted_run_keeps_what_it_has_read(few):
    class Interrupted(PlantedReader):
        def __call__(self, image):
            if self.calls == 5:
                raise KeyboardInterrupt
            return super().__call__(image)

    with pytest.raises(KeyboardInterrupt):
        analysed(few, cache="cache", reader=Interrupted())
    analysed(few, cache="cache", reader=(reader := PlantedReader()))
    assert reader.calls == 7


def test_a_cache_of_format_1_still_opens():
    Path("photo").write_bytes(b"a photo")
    with open_cache(Path(shutil.copy(GOLDEN, "cache")), "a model") as cache:
        (faces,) = cache.get(cache.contents(["photo"])[0].values()).values()
    assert np.array_equal(faces, np.arange(82).reshape(2, 41))


def test_another_file_is_never_taken_for_the_cache(few):
    with closing(sqlite3.connect("answers.db")) as database:
        database.execute("create table answers (a)")
    with closing(sqlite3.connect(shutil.copy(GOLDEN, "new.db"))) as database:
        database.execute("pragma user_version = 2")
    causes = {"ratings.csv": "not a database", "answers.db": "another program", "new.db": "newer"}
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        with pytest.raises(FagansError, match=cause):
            analysed(few, cache=name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analyze("photos", "ratings.csv"), "each as DataSet"),
        (lambda: DataSet("photos", {"a.jpg": 1}), "ratings, unless it is a DataFrame, must be"),
        (lambda: DataSet("photos", "r.csv", best="lowest"), "best must be one of"),
        (lambda: DataSet("photos", "r.csv", scale=(7, 1)), "lower end first"),
        (lambda: DataSet("photos", "r.csv", score_column=2), "score_column must be text"),
        (lambda: analyze(DataSet("photos", "r.csv"), by=3), "by must be a column's name"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_too_little_to_analyse(study):
    folder, _, ratings = study
    with pytest.raises(RatingsError, match="at least 5 rated faces are needed, and there are 4"):
        analysed(DataSet(folder, ratings[:24]))
    with pytest.raises(RatingsError, match="every face has the score 3"):
        analysed(DataSet(folder, ratings[:60].assign(rating=3)))
    with pytest.raises(RatingsError, match="40 subgroups"):
        analysed(DataSet(folder, ratings[:240].assign(age=ratings.file.str[1:4])), by="age")


@pytest.mark.parametrize("seed", range(8))
def test_tiny_lopsided_studies_still_give_a_report(study, seed):
    random = np.random.default_rng(seed)
    names = study[1].index[: random.integers(5, 30)]
    table = pd.DataFrame({"file": names, "score": np.arange(len(names)) % (2 + seed % 3)})
    table["gender"] = random.choice(["f", "m", ""][: 1 + seed % 3], len(names))
    table["site"] = np.minimum(np.arange(len(names)), 2) if seed % 2 else table.score
    others = [DataSet(study[0], study[2][-36:])] * (seed > 3)
    found = analysed(DataSet(study[0], table), *others, by="site")
    found.write("out")
    assert not {"nan", "+nan", "inf"} & set(Page("out/report.html").text.split())
    assert found.correlations.r.dropna().between(-1, 1).all()


def test_the_command_writes_what_python_returns(study, result, fagans, capsys):
    study[2].to_csv("study.csv", index=False)
    assert fagans(f"{study[0]} --ratings study.csv -o report") == 0
    assert capsys.readouterr().out.splitlines()[1:5] == [
        "Rated better: Smiling",
        "Rated worse: Eyeglasses",
        "Not clear once gender is held fixed: Wearing Lipstick",
        "Gender itself: faces that look male were rated worse",
    ]
    written = pd.read_csv("report/correlations.csv")
    numbers = result.correlations.select_dtypes("number")
    np.testing.assert_allclose(written[list(numbers)], numbers, 1e-5)
    assert len(pd.read_csv("report/faces.csv")) == 300
    page = Page("report/report.html")
    assert f"+{result.overall.r.Smiling:.2f}" in page.text
    assert "nan" not in page.text.split()
    assert page.links == ["#left-out"]


def test_options_go_to_each_table_in_turn(few, fagans):
    shutil.copy("ratings.csv", "again.csv")
    tables = "--ratings ratings.csv --ratings again.csv"
    assert fagans(f"photos {tables} --best high --best low --combine majority -o out") == 0
    scores = pd.read_csv("out/faces.csv").pivot(index="photo", columns="data_set")["standard_score"]
    np.testing.assert_allclose(scores.again, -scores.ratings, atol=1e-5)


def test_names_are_escaped_in_html_csv_and_the_terminal(few, fagans, capsys):
    names = ["=1+1.png", "<img src=x>.png", "{{ 7 * 7 }}\x1b[2J.png", "\u7167\u7247.png"]
    for name in [*names, os.fsdecode(b"\xff.png")]:
        shutil.copy("photos/f000.png", Path("photos", name))
    table = pd.read_csv("ratings.csv").assign(site="<script>")
    table.loc[len(table)] = [names[0], 0, 3, "@x"]
    table.to_csv("<u>.csv", index=False)
    assert fagans("photos --ratings <u>.csv --by site -o out") == 0
    page = Page("out/report.html")
    assert not page.tags & {"img", "script", "u"}
    assert all(text in page.text for text in (names[1], names[3], "{{ 7 * 7 }}", "site: <script>"))
    assert "'=1+1.png" in set(pd.read_csv("out/faces.csv").photo)
    assert "'@x" in set(pd.read_csv("out/correlations.csv").group)
    assert "\x1b" not in "".join(capsys.readouterr())


def test_only_an_earlier_report_is_replaced(few, fagans, capsys):
    assert [fagans("photos --ratings ratings.csv -o out") for _ in range(2)] == [0, 0]
    shutil.copy("ratings.csv", "out/faces.csv")
    assert fagans("photos --ratings ratings.csv -o out") == 1
    assert "not from an earlier analysis" in capsys.readouterr().err
    assert fagans("photos --ratings out/faces.csv -o out --overwrite") == 1
    assert Path("out/faces.csv").read_bytes() == Path("ratings.csv").read_bytes()
    assert fagans("photos --ratings ratings.csv -o out --overwrite") == 0


def test_a_report_that_the_user_has_added_to_is_kept_whole(few, fagans, capsys):
    assert fagans("photos --ratings ratings.csv -o out") == 0
    with Path("out/faces.csv").open("a") as file:
        file.write("my notes\n")
    before = read_files("out")
    assert fagans("photos --ratings ratings.csv -o out --best low") == 1
    assert "faces.csv is not from an earlier analysis, or was changed" in capsys.readouterr().err
    assert read_files("out") == before


def test_a_report_without_its_record_is_still_replaced(few, fagans):
    assert fagans("photos --ratings ratings.csv -o out") == 0
    shutil.rmtree("out/.fagans")
    assert fagans("photos --ratings ratings.csv -o out") == 0


def test_python_never_replaces_the_table_either(few):
    shutil.copy("ratings.csv", "faces.csv")
    with pytest.raises(FagansError, match="would replace"):
        analysed(DataSet("photos", "faces.csv")).write(".", overwrite=True)
    assert Path("faces.csv").read_bytes() == Path("ratings.csv").read_bytes()


def test_a_write_that_fails_leaves_the_last_report_whole(few, result, monkeypatch):
    def full(path, data):
        raise OSError("the disk is full")

    analysed(few).write("out")
    before = read_files("out")
    monkeypatch.setattr("fagans_fast.analysis.output.write_atomically", full)
    with pytest.raises(FagansError, match="disk is full"):
        result.write("out")
    assert read_files("out") == before


def test_the_options_that_an_error_suggests_resolve_it(few, fagans, capsys):
    wide = pd.read_csv("ratings.csv").pivot(index="file", columns="rater", values="rating")
    wide.assign(**{"Alter, Jahre": range(30, 42)}).to_csv("wide.csv")
    assert fagans("photos --ratings wide.csv -o out") == 1
    options = re.findall(r"(--score-column '\*'|--ignore '.*') [tl]", capsys.readouterr().err)
    line = ["analyze", "photos", "--ratings", "wide.csv", "-o", "out"]
    assert main([*line, *shlex.split(" ".join(options))]) == 0
    np.testing.assert_allclose(pd.read_csv("out/faces.csv").score, wide.mean(axis=1), 1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent --ratings ratings.csv -o out", "absent is not a folder"),
        ("photos --ratings photos -o out", "photos: cannot read it: Is a directory"),
        ("photos --ratings ratings.csv -o ratings.csv", "the report needs a folder"),
        ("photos --ratings ratings.csv -o out --by site", "no table has a column 'site'"),
        ("photos --ratings ratings.csv -o out --score-column x", "only 'file', 'rater', 'rating'"),
        ("photos photos --ratings ratings.csv -o out", "once for each --ratings"),
    ],
)
def test_a_bad_command_gives_one_line_and_writes_nothing(few, fagans, capsys, line, message):
    assert fagans(line) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert not Path("out").exists()


def test_with_the_real_network():
    Path("photos").mkdir()
    for number in range(6):
        Image.fromarray(portrait()[10 * number :] * (number > 0)).save(f"photos/{number}.png")
    Path("ratings.csv").write_text("id,score\n" + "".join(f"{n},{n}\n" for n in range(6)))
    assert main(["analyze", "photos", "--ratings", "ratings.csv", "-o", "out"]) == 0
    assert pd.read_csv("out/left_out.csv").to_numpy().tolist() == [["ratings", "0.png", "no face"]]
    reader = AttributeReader()
    (face,) = reader("photos/1.png")
    first = pd.read_csv("out/faces.csv").loc[0, list(NAMES)]
    assert list(first) == list(face.probabilities >= reader.thresholds)
