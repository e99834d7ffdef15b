"""The analysis of a study, on simulated raters."""

import csv
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from fagans_fast import FagansError
from fagans_fast.cli import main
from fagans_fast.io.report_folder import ReportFolder
from fagans_fast.study import report
from fagans_fast.study.statistics import analyze
from fagans_fast.study.store import Answer
from tests.support.raters import WORTH, Crowd, design, new_study, true_preference
from tests.support.samples import opened, read_files


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A study of the paper's size, with pairs assigned as they are to real raters."""
    study = new_study(tmp_path_factory.mktemp("study"), design(), 50)
    Crowd(0).take_part(study, 200)
    return study


def edit_in(answer):
    return answer.left if answer.right == "original" else answer.right


def test_the_papers_design_comes_out_balanced_and_shuffled(study):
    answers = study.answers()
    assert len(answers) == 10_000
    assert list(Counter((one.face, one.left, one.right) for one in answers).values()) == [20] * 500
    assert len({(one.rater, one.face) for one in answers}) == 200 * 50
    orders = np.array([int(one.face[:-4]) for one in answers]).reshape(200, 50)
    assert len({tuple(order[:5]) for order in orders}) == 200
    assert abs(np.corrcoef(orders.ravel(), np.tile(np.arange(50), 200))[0, 1]) < 0.04
    # Neither a trial's position nor the previous trial reveals which side is the original.
    sides = np.array([one.left == "original" for one in answers]).reshape(200, 50)
    assert abs(sides.mean(axis=0) - 0.5).max() < 0.15
    assert (sides[:, 1:] == sides[:, :-1]).mean() == pytest.approx(0.5, abs=0.02)
    assert min(Counter((one.rater, edit_in(one)) for one in answers).values()) >= 4


def test_the_command_finds_the_known_preferences(study, tmp_path, capsys):
    assert main(["study", "analyze", str(study.folder), "-o", str(tmp_path)]) == 0
    assert "10,000 answers from 200 raters on 50 faces" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / "comparisons.csv").read_text("utf-8-sig").splitlines()))
    for row in rows[:5]:
        assert float(row["preference"]) == pytest.approx(true_preference(row["first"]), abs=0.06)
        assert int(row["chosen"]) / int(row["shown"]) == pytest.approx(
            float(row["preference"]), abs=0.005
        )
    ties = [(row["first"], row["second"]) for row in rows if float(row["p_holm"]) > 0.05]
    assert (len(rows), ties) == (9, [("lipstick", "original"), ("big nose", "older")])
    assert len((tmp_path / "answers.csv").read_text().splitlines()) == 10_001
    assert opened((tmp_path / "preferences.png").read_bytes()).format == "PNG"


def test_raters_can_be_left_out(study, tmp_path, capsys):
    line = ["study", "analyze", str(study.path), "-o", str(tmp_path), "--without"]
    assert main([*line, "sim3"]) == 0
    assert "9,950 answers from 199 raters" in capsys.readouterr().out
    assert main([*line, "nobody"]) == 1


def test_without_an_estimate_it_writes_counts_and_removes_the_old_plot(tmp_path, capsys):
    study = new_study(tmp_path / "s", design(("make-up", "older")), 20)
    Crowd(0).take_part(study, 6)
    line, folder = ["study", "analyze", str(study.folder)], study.folder / "report"
    assert main(line) == 0
    assert (folder / "preferences.png").exists()
    capsys.readouterr()
    assert main([*line, *(f"--without=sim{number}" for number in range(1, 6))]) == 1
    printed, error = capsys.readouterr()
    own = [one for one in study.answers() if one.rater == "sim0" and edit_in(one) == "older"]
    chosen = sum(getattr(one, one.choice) == "older" for one in own)
    assert "20 answers from 1 raters" in printed
    assert f"older over original    chosen {chosen} of {len(own)} times" in printed
    assert "two raters or more" in error
    assert {path.name for path in folder.glob("[!.]*")} == {"answers.csv", "comparisons.csv"}
    rows = (folder / "comparisons.csv").read_text().splitlines()
    assert rows[2].startswith(f'"older","original",{len(own)},{chosen},"",')
    assert len((folder / "answers.csv").read_text().splitlines()) == 21


def test_a_study_without_answers_says_so(tmp_path, capsys):
    new_study(tmp_path / "s", design(), 2)
    assert main(["study", "analyze", str(tmp_path / "s")]) == 1
    printed, error = capsys.readouterr()
    assert "chosen 0 of 0 times" in printed
    assert "no answers yet" in error


@pytest.mark.parametrize("name", report.MARKS)
def test_a_file_of_the_users_is_not_replaced(name, tmp_path, capsys):
    study = new_study(tmp_path / "s", design(("make-up",)), 20)
    Crowd(0).take_part(study, 6)
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("Mine, made with Matplotlib")
    line = ["study", "analyze", str(study.folder), "-o", str(out)]
    assert main(line) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert list(read_files(out).values()) == [b"Mine, made with Matplotlib"]
    assert main([*line, "--overwrite"]) == 0
    shutil.rmtree(out / ".fagans")  # Earlier releases did not write this folder.
    assert main(line) == 0


def test_runs_at_the_same_time_never_mix_their_files(tmp_path):
    folder = ReportFolder(tmp_path, "test", dict.fromkeys("abcdef", b"run"), [], overwrite=True)

    def run(number):
        with folder.writing() as scratch:
            for name in "abcdef"[: 2 + number % 5]:
                (scratch / name).write_text(str(number))

    for _ in range(5):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(run, range(8)))
        numbers = [int(path.read_text()) for path in tmp_path.glob("?")]
        assert numbers == [numbers[0]] * (2 + numbers[0] % 5)


def test_the_errors_match_a_reference_sandwich_estimator(study):
    answers = study.answers()
    x = np.array([[1, *((a.left == n) - (a.right == n) for n in WORTH)] for a in answers], float)
    y = np.array([one.choice == "left" for one in answers], float)
    values = sm.GLM(y, x, sm.families.Binomial()).fit().params
    chances = expit(x @ values)
    bread, scores = np.linalg.inv(x.T * (chances * (1 - chances)) @ x), x * (y - chances)[:, None]

    def sandwich(groups):
        names, numbers = np.unique(groups, return_inverse=True)
        sums = np.zeros((len(names), 6))
        np.add.at(sums, numbers, scores)
        return bread @ sums.T @ sums @ bread * len(names) / (len(names) - 1) * 9999 / 9994

    raters, faces = np.array([(one.rater, one.face) for one in answers]).T
    errors = np.sqrt(np.diag(sandwich(raters) + sandwich(faces) - sandwich(np.arange(10_000))))
    found = [row.estimate for row in analyze(study.design, answers).against_original]
    np.testing.assert_allclose([each[:2] for each in found], np.c_[values, errors][1:], rtol=1e-5)


def test_clustered_intervals_cover_the_truth_where_unclustered_ones_do_not():
    ours, plain, sides = [], [], []
    for seed in range(20):
        findings = analyze(design(), Crowd(seed).answers())
        sides.append(findings.left_side.preference)
        for row in findings.against_original:
            truth = true_preference(row.first)
            ours.append(row.estimate.low < truth < row.estimate.high)
            margin = 1.96 * np.sqrt(truth * (1 - truth) / row.shown)
            plain.append(abs(row.chosen / row.shown - truth) < margin)
    assert np.mean(plain) < 0.85 < 0.9 <= np.mean(ours)
    assert 0.53 < np.mean(sides) < 0.55


def test_head_to_head_answers_inform_both_conditions():
    crowd, names, answers = Crowd(0), ["original", "make-up", "older"], []
    for rater, face in np.ndindex(100, 50):
        # "older" never meets the original.
        sides = crowd.rng.sample(names[(rater + face) % 2 :][:2], 2)
        answers.append(Answer(rater, face, face, *sides, crowd.choose(rater, face, *sides), 0, ""))
    findings = analyze(design(names[1:]), answers)
    older = findings.against_original[1]
    assert (older.shown, findings.planned[0].shown) == (0, 2500)
    assert older.estimate.low < true_preference("older") < older.estimate.high < 0.5


def test_a_condition_that_always_wins_gets_counts_and_no_estimate(study):
    answers = [
        one._replace(choice="left" if one.left == "older" else "right")
        if edit_in(one) == "older"
        else one
        for one in study.answers()
    ]
    findings = analyze(study.design, answers)
    assert findings.against_original[4][2:] == (2000, 2000, None, None)
    assert [row.estimate is None for row in findings.planned] == [False, False, False, True]
    assert any(
        "no estimate" in line and "2000 of 2000" in line for line in report.summary(findings)
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda answers: [], "no answers"),
        (lambda answers: answers[:50], "two raters"),
        (lambda answers: [answers[0], answers[51]], "too few"),
        (lambda answers: [one._replace(choice="left") for one in answers], "one-sided"),
    ],
)
def test_too_few_answers_raise_an_error(study, change, cause):
    with pytest.raises(FagansError, match=cause):
        analyze(study.design, change(study.answers()))


def test_names_stay_text_in_the_tables_and_the_plot(study, tmp_path):
    findings = analyze(study.design, study.answers())
    odd = findings.against_original[0]._replace(first=r"=1+$\x$", estimate=None, p_holm=None)
    findings = replace(findings, against_original=[odd, *findings.against_original[1:]])
    report.write_comparisons(tmp_path / "a", findings)
    report.write_answers(tmp_path / "b", [study.answers()[0]._replace(face="@a.jpg")])
    assert all(part in (tmp_path / "a").read_bytes() for part in (b"\"'=1+", b",-0."))
    assert b"'@a.jpg" in (tmp_path / "b").read_bytes()
    assert opened(report.plot(findings, r"Worth $\5 or $6?")).format == "PNG"
