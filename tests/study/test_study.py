"""Creating a study, assigning its pairs and storing its answers."""

import random
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fagans_fast import FagansError
from fagans_fast.cli import main
from fagans_fast.study.app import create_app, persistent_token
from fagans_fast.study.pair_assignment import HOLD_SECONDS, PairAssigner
from fagans_fast.study.store import Answer, Study, picture_path
from tests.support.photos import portrait, resized
from tests.support.raters import design, new_study
from tests.support.samples import encoded, opened, read_files, shown, tagged, tags, write_files
from tests.support.serving import OPEN, client_of, command, serving

GOLDEN = Path(__file__).parents[1] / "golden/study_1.sqlite"
SMALL = resized(portrait(), 0.5)
DARK = SMALL // 2


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create(line):
    return main(["study", "create", *line.split()])


def halves(study, pair, a_on_left=True):
    return np.hsplit(shown(picture_path(study.folder, pair, a_on_left).read_bytes()), 2)


def distance(one, other):
    return np.abs(one.astype(float) - other).mean()


def test_only_the_pixels_tell_the_versions_apart():
    sideways = encoded(np.rot90(DARK), "PNG", exif=tags(Orientation=6, Software="Retoucher"))
    write_files({"in/Zoé.JPG": tagged(portrait(), "JPEG"), "dark/zoe\u0301.png": sideways})
    assert create("in -o s --folder dark") == 0
    study = Study(Path("s"))
    assert study.pairs == [("Zoé.JPG", 1, 0)]
    assert study.design.conditions == ["original", "dark"]
    (dark, original), swapped = halves(study, 0), halves(study, 0, False)
    assert distance(dark, DARK) < 2 > distance(original, SMALL)
    assert np.array_equal([original, dark], swapped)
    ab, ba = read_files("s/pairs").values()
    assert ab.partition(b"\xff\xda")[0] == ba.partition(b"\xff\xda")[0]
    assert [marker for marker, _ in opened(ab).applist] == ["APP0"]


def test_methods_close_ups_and_head_to_head(enhancer, face):
    write_files(
        {"in/a.png": encoded(portrait(), "PNG"), "in/dark/a.png": encoded(portrait() // 2, "PNG")}
    )
    options = "--folder in/dark --method fa-gans --method plain=two-step:classic"
    assert create(f"in -o s {options} --head-to-head --compare plain dark") == 0
    study = Study(Path("s"))
    assert study.design.conditions == ["original", "dark", "fa-gans", "plain"]
    assert study.design.comparisons == [(3, 1)]
    assert (len(study.pairs), study.design.pairs_per_rater) == (6, 1)
    ours, original = halves(study, study.pairs.index(("a.png", 2, 0)))
    truth = enhancer(portrait())
    assert distance(ours, truth) < distance(original, truth)

    assert create("in/dark -o close --method knn --close-up --size 200") == 0
    close, _ = halves(Study(Path("close")), 0)
    assert max(close.shape) == 200
    assert enhancer.plan(np.ascontiguousarray(close))[0].size == pytest.approx(125, rel=0.1)


def test_a_close_up_is_centred_between_the_versions_faces(enhancer):
    for folder, margins in {"in": (100, 140), "moved": (140, 100)}.items():
        write_files({f"{folder}/a.png": encoded(np.pad(SMALL, ((0, 0), margins, (0, 0))), "PNG")})
    assert create("in -o s --folder moved --close-up") == 0
    pictures = [*map(np.ascontiguousarray, halves(Study(Path("s")), 0))]
    moved, original = (np.mean(enhancer.plan(each)[0].box[::2]) for each in pictures)
    assert moved - original == pytest.approx(40, abs=3)
    assert (moved + original) / 2 == pytest.approx(pictures[0].shape[1] / 2, abs=8)


def test_what_cannot_be_paired_is_listed_with_its_cause(capsys):
    photo, dark = encoded(SMALL, "JPEG"), encoded(DARK, "JPEG")
    originals = ["good", "missing", "same", "cropped", "broken", "twice"]
    write_files(
        {f"in/{name}.jpg": photo for name in originals} | {"in/old.bmp": b"", "in/no.jpg": b"?"}
    )
    edits = {"good.jpg": dark, "same.jpg": photo, "broken.jpg": dark[:900], "stray.jpg": dark}
    edits |= {"cropped.jpg": encoded(DARK[:200], "JPEG"), "twice.png": dark, "twice.tif": dark}
    write_files({f"edit/{name}": data for name, data in edits.items()})
    assert create("in -o s --folder edit") == 0
    assert Study(Path("s")).pairs == [("good.jpg", 1, 0)]
    lines = capsys.readouterr().err.splitlines()
    causes = {"missing": "no photo", "same": "same picture", "cropped": "another shape"}
    causes |= {"broken": "damaged", "twice": "either", "stray": "no original"}
    causes |= {"old.bmp": "supported", "no.jpg": "not an image"}
    assert len(lines) == len(causes)
    assert all(any(name in line and why in line for line in lines) for name, why in causes.items())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in -o s", "nothing to compare"),
        ("nowhere -o s --folder dark", "not a folder"),
        ("in -o s --folder dark --folder dark=in", "a name of its own"),
        ("in -o s --folder original=dark", "a name of its own"),
        ("in -o s --folder copy=in", "no pair could be made for copy"),
        ("in -o s --folder dark --compare dark light", "--compare"),
        ("in -o s --folder dark --raters-per-pair 0", "--raters-per-pair"),
        ("in -o s --method magic", "method must be"),
        ("in -o dark --folder dark", "exists already"),
        ("in -o in/a.jpg/s --folder dark", "cannot write"),
    ],
)
def test_a_study_that_cannot_be_made_leaves_nothing(line, cause, capsys):
    write_files({"in/a.jpg": encoded(SMALL, "JPEG"), "dark/a.jpg": encoded(DARK, "JPEG")})
    before = set(Path().rglob("*"))
    assert create(line) == 1
    assert cause in capsys.readouterr().err
    assert set(Path().rglob("*")) == before


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("study"), design(("a", "b"), raters=2, pairs=3), 4)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(st.integers(0, 7), st.sampled_from(["view", "answer", "stale", "leave"])),
        min_size=20,
        max_size=120,
    )
)
def test_quotas_hold_whatever_raters_do_and_are_filled_in_the_end(empty, steps):
    rng, now = random.Random(0), 0
    with empty.transaction() as db:
        latecomers = [(n, "answer") for n in range(100, 120) for _ in range(3)]
        for rater, step in [*steps, (0, "leave"), *latecomers]:
            assigner = PairAssigner(db, empty.design, str(rater), now, rng)
            trial, before = assigner.open_trial() or assigner.next_trial(), assigner.answered()
            if step == "leave":
                now += HOLD_SECONDS + 1
            elif step == "view":
                assert assigner.next_trial() == assigner.next_trial()
            elif trial:
                assigner.record(trial.number - (step == "stale"), "left", 1)
                assert assigner.answered() - before in ((0,) if step == "stale" else (0, 1))
        rows = db.execute("SELECT rater, pair, state FROM trials").fetchall()
        db.rollback()
    answered = [(rater, pair) for rater, pair, state in rows if state == "left"]
    assert Counter(pair for _, pair in answered) == dict.fromkeys(range(8), 2)
    assert max(Counter(rater for rater, _ in answered).values()) <= 3
    assert len({(rater, empty.pairs[pair].face) for rater, pair, _ in rows}) == len(rows)


def rate(client, rater, limit=100):
    """Always picks the edit, and sends each answer twice. Returns the picture responses."""
    progress, seen = client.post("/next", json={"rater": rater}).json(), []
    while progress["number"] and len(seen) < limit:
        trial = {"rater": rater, "number": progress["number"]}
        seen.append(client.get("/pair", params=trial))
        choice = "left" if seen[-1].text.endswith("original") else "right"
        answer = trial | {"choice": choice, "milliseconds": 5}
        progress = client.post("/answer", json=answer).json()
        assert client.post("/answer", json=answer).json() == progress
    return seen


def test_forty_raters_at_once_fill_the_quotas_exactly():
    study = new_study(Path("s"), design(("a", "b"), raters=20, pairs=3), 3)
    with serving(create_app(study, OPEN)) as client, ThreadPoolExecutor(40) as pool:
        seen = list(pool.map(lambda n: rate(client, f"r{n:02}"), range(40)))
        assert client.post("/next", json={"rater": "late"}).json() == {
            "number": None,
            "answered": 0,
        }
    answers, pictures = study.answers(), [picture for some in seen for picture in some]
    assert [f"{a.face}|{a.left}|{a.right}" for a in answers] == [each.text for each in pictures]
    assert all(getattr(answer, answer.choice) != "original" for answer in answers)
    assert list(Counter(each.text for each in pictures).values()) == [10] * 12
    # Apart from the date, all have the same headers.
    assert len({str({**each.headers, "date": ""}) for each in pictures}) == 1
    assert not {"etag", "last-modified"} & pictures[0].headers.keys()


def test_a_rater_can_fetch_only_the_current_pair():
    study = new_study(Path("s"), design(("secret",)), 3)
    with serving(create_app(study, OPEN)) as client:
        welcome = client.get("/welcome?rater=a")
        assert client.get("/pair?rater=a&number=1").status_code == 409
        assert client.post("/next", json={"rater": "a"}).json() == {"number": 1, "answered": 0}
        assert client.get("/pair?rater=a&number=2").status_code == 409
        assert welcome.json().keys() == {"question", "pairs", "answered"}
        for path in ("/study.sqlite", "/pairs/0-ab.jpg", "/openapi.json", "/docs"):
            assert client.get(path).status_code == 404
        assert "not allowed" in client.get("/welcome?rater={{ID}}").json()["detail"]
        assert client.post("/next", json={"rater": "a" * 5000}).status_code == 413


def test_raters_resume_after_the_server_is_killed():
    study = new_study(Path("s"), design(("a", "b"), pairs=5), 9)
    shared = ["study", "serve", "s", "--allow-host", "study.example"]
    with command(*shared, FAGANS_TOKEN="") as (process, link):
        with client_of(link.partition("?")[0]) as client:
            assert client.get("/").status_code == 401
            client.get(link)
            rate(client, "a", limit=2)
            third = client.get("/pair?rater=a&number=3").text
        process.kill()
    assert link.endswith(persistent_token(study))
    with serving(create_app(Study(Path("s")), OPEN)) as client:
        rest = rate(client, "a")
    assert (rest[0].text, len(rest)) == (third, 3)
    assert [answer.number for answer in study.answers()] == [1, 2, 3, 4, 5]


def test_format_1_still_opens_and_takes_more_answers():
    study = Study(Path(shutil.copy(GOLDEN, "study.sqlite")))
    assert study.design == design(("make-up", "older"), raters=8, pairs=6)
    answers = study.answers()
    assert len(answers) == 84
    assert answers[0] == Answer(
        "sim0", 1, "1.jpg", "original", "make-up", "right", 2528, "1970-01-01T00:00:00Z"
    )
    with study.transaction() as db:
        assigner = PairAssigner(db, study.design, "unfinished", 0, random.Random(0))
        assigner.record(1, "right", 7)
    assert len(study.answers()) == len(answers) + 1


def test_other_files_are_refused_by_name():
    shutil.copy(GOLDEN, "newer")
    for name, change in {"newer": "PRAGMA user_version = 2", "other": "CREATE TABLE a (b)"}.items():
        with closing(sqlite3.connect(name)) as db:
            db.execute(change)
    write_files({"cut": GOLDEN.read_bytes()[:9000], "text": b"rater,choice\n" * 50})
    causes = {"newer": "upgrade", "other": "not a study", "none": "no study"}
    for name, cause in (causes | {"cut": "malformed", "text": "not a database"}).items():
        with pytest.raises(FagansError, match=cause):
            Study(Path(name))
    with pytest.raises(FagansError, match="is missing"):
        create_app(Study(GOLDEN), OPEN)
