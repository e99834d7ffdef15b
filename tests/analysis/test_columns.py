"""Choosing the columns of ratings gives the right ones or an error, and never wrong ones."""

import contextlib
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fagans_fast.analysis import DataSet, RatingsError
from fagans_fast.analysis.matching import PhotoIndex
from fagans_fast.analysis.ratings import read_ratings
from tests.analysis import generated
from tests.analysis.test_tables import BY_NUMBER, LETTERS, NUMBERS, SAME, means, read, workbook

FACES = 30
FILES = pd.Index([f"f{number}.jpg" for number in range(100)], name="file")
PHOTOS = PhotoIndex(Path("faces"), FILES)


def scores(table, **options):
    rows = read_ratings(DataSet("faces", table, **options), PHOTOS).rows
    return rows.groupby("photo").rating.mean()


def assert_planted(found, planted):
    np.testing.assert_allclose(found[planted.index], planted, atol=1e-9)


def raters(*headings, top=5):
    values = generated.ratings(np.random.default_rng(0), FACES, len(headings), top).round()
    return pd.DataFrame(values, FILES[:FACES], headings)


@pytest.mark.parametrize("seed", range(4))
def test_plain_tables_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    for faces in [20, 30, 100] * 5:
        table, planted, _ = generated.plain(rng, faces)
        assert_planted(scores(table), planted)


@pytest.mark.parametrize("make", generated.TRICKY)
def test_any_table_gives_the_planted_scores_or_an_error_that_score_column_resolves(make):
    rng = np.random.default_rng(0)
    for faces in [5, 8, 12, 30, 100] * 8:
        table, planted, headings = make(rng, faces)
        try:
            found = scores(table)
        except RatingsError:
            found = scores(table, score_column=headings)
        assert_planted(found, planted)


CROWD = raters(*range(20))
MEAN, ERROR = CROWD.mean(axis=1).round(2), CROWD.sem(axis=1).round(2)
ONE, RNG = CROWD[0], np.random.default_rng(1)


@pytest.mark.parametrize(
    "columns",
    [
        {"Note": [3, 5, 4, 6, 2, 4], "votes": [4, 5, 3, 7, 4, 6]},
        {
            "Ann": [3, 5, 4, 6, 2, 4],
            "Bo": [3, 6, 4, 5, 3, 4],
            "Cy": [2, 5, 5, 6, 3, 4],
            "Di": [3, 4, 4, 6, 2, 5],
            "votes": [4] * 6,
        },
    ],
)
def test_a_count_does_not_pass_for_a_rater_in_a_short_table(columns):
    with pytest.raises(RatingsError, match="'votes'"):
        scores(pd.DataFrame(columns, FILES[:6]))


@pytest.mark.parametrize("faces", [3, 5, 8, 30])
@pytest.mark.parametrize("how", ["min", "max", "median", "mean"])
def test_a_column_computed_from_the_raters_is_refused_at_any_size(how, faces):
    for seed in range(5):
        values = generated.ratings(np.random.default_rng(seed), faces, 3, 7).round()
        table = pd.DataFrame(values, FILES[:faces], ["Ann", "Bo", "Cy"])
        with pytest.raises(RatingsError, match="'Wert' looks like a summary"):
            scores(table.assign(Wert=table.agg(how, axis=1)))


def test_a_column_that_is_named_unlike_the_raters_must_agree_beyond_chance():
    table = pd.DataFrame(
        {"Ann": [1, 3, 4, 6, 5, 2], "Bo": [2, 2, 5, 5, 6, 3], "Cy": [3, 4, 3, 7, 4, 2]}, FILES[:6]
    )
    assert_planted(scores(table), table.mean(axis=1))
    with pytest.raises(RatingsError, match="'likes' is not named like the others"):
        scores(table.rename(columns={"Cy": "likes"}))
    longer = raters("Ann", "Bo", "cy")
    assert_planted(scores(longer), longer.mean(axis=1))


def test_the_means_of_many_traits_do_not_pass_for_sliders():
    traits = ["Schönheit", "Vertrauen", "Wärme", "Stärke", "Reife"]
    table = pd.DataFrame({name: CROWD.loc[:, i::5].mean(axis=1) for i, name in enumerate(traits)})
    with pytest.raises(RatingsError, match="has decimals"):
        scores(table)
    assert_planted(scores(table.set_axis([*"12345"], axis=1)), table.mean(axis=1))


@pytest.mark.parametrize(
    "columns",
    [
        {"M": MEAN, "S.D.": CROWD.std(axis=1).round(2)},
        {"Mittelwert": MEAN, "Standardabweichung": CROWD.std(axis=1).round(2)},
        {"CI low": MEAN - 2 * ERROR, "CI high": MEAN + 2 * ERROR},
        {"Q1": CROWD.quantile(0.25, axis=1), "Q3": CROWD.quantile(0.75, axis=1)},
        {"Note": ONE, "session": RNG.integers(1, 6, FACES)},
        {"Note": ONE, "votes": RNG.integers(3, 10, FACES)},
        {"Note": ONE, "Smiling": 1 * (ONE > 3)},
        {"attractive": ONE, "trustworthy": CROWD[1]},
        {"Schönheit": MEAN, "Vertrauen": CROWD[[1, 2, 3]].mean(axis=1)},
        {"total": CROWD.sum(axis=1), "Stimmen": RNG.integers(3, 10, FACES)},
        {"rank": MEAN.rank()},
    ],
    ids=", ".join,
)
def test_columns_that_are_not_raters_are_shown_and_not_averaged(columns):
    table, first = pd.DataFrame(columns, FILES[:FACES]), next(iter(columns))
    with pytest.raises(RatingsError, match="--score-column") as error:
        scores(table)
    assert all(repr(heading) in str(error.value) for heading in columns)
    assert_planted(scores(table, score_column=first), table[first])


@pytest.mark.parametrize("name", ["Max", "Se-ri", "Mean", "Min", "Median"])
@pytest.mark.parametrize("others", [["Ann"], ["Ann", "Bo"], ["r1", "r2", "r3", "r4"]])
def test_a_rater_may_be_named_like_a_summary(name, others):
    table = raters(*others, name)
    assert_planted(scores(table), table.mean(axis=1))
    assert_planted(scores(table.T.rename_axis("who")), table.mean(axis=1))


def test_summary_columns_are_ignored_if_their_values_match_their_headings():
    table = raters("Ann", "Bo", "Cy", "Di")
    hows = ["mean", "median", "min", "max", "sum", "std", "count"]
    whole = table.join(table.agg(hows, axis=1)).assign(No=range(FACES), gender=[1, 2] * 15)
    assert_planted(scores(whole), table.mean(axis=1))


@pytest.mark.parametrize("count", [60, 2500])
def test_numbered_raters_may_be_constant_or_contrary_but_another_column_is_refused(count):
    table = raters(*(f"P{number}" for number in range(count)), top=7)
    table["P1"], table["P2"] = 1, 8 - table.P2
    assert_planted(scores(table), table.mean(axis=1))
    more = table.join(pd.Series([1, 2, 3] * 10, table.index, name="Sitzung"))
    with pytest.raises(RatingsError, match="--ignore Sitzung"):
        scores(more)
    for options in ({"score_column": "P*"}, {"score_column": "*", "ignore": "Sitzung"}):
        assert_planted(scores(more, **options), table.mean(axis=1))


def test_rows_of_different_measures_are_not_averaged():
    def stacked(table):
        return table.rename_axis(columns="what").stack().reset_index(name="value")

    summary = stacked(pd.DataFrame({"M": MEAN, "S.D.": CROWD.std(axis=1)}))
    traits = stacked(raters("attractive", "trustworthy")).assign(rater="Ann")
    for table in (summary, traits):
        with pytest.raises(RatingsError, match=r"different measures.*--ignore what"):
            scores(table)
        assert len(scores(table, ignore="what")) == FACES
    twice = raters("morning", "evening")
    assert_planted(scores(stacked(twice).assign(rater="Ann")), twice.mean(axis=1))


def test_a_rater_is_the_same_however_spelt():
    assert means("rater,file,score\nZoé,a,1\nzoe\u0301.,a,3\nBo,a,5") == [3.5]


def test_a_rater_whose_gaps_are_in_another_language_is_not_dropped():
    with pytest.raises(RatingsError, match=r"line 2: the rating 'k\.A\.'"):
        read("file,r1,r2,r3\na,3,4,k.A.\nb,2,2,k.A.\nC.jpg,4,5,4")


def test_headings_with_the_x_prefix_of_r_may_be_photos_or_raters():
    survey = "rater_sex,rater_age,X001,X002,X003\nf,20,3,2,4\nf,31,4,2,4.5"
    assert means(survey, NUMBERS) == [3.5, 2, 4.25]
    numbered = PhotoIndex(Path("faces"), ["1.jpg", "2.jpg", "3.jpg"])
    assert means("photo,X1,X2\n1,3,4\n2,2,2\n3,4,4.5", numbered) == [3.5, 2, 4.25]


@pytest.mark.parametrize(
    ("table", "options", "values"),
    [
        ("file,score\na,3.125\nb,2.000", {}, [3.125, 2]),
        ("file;score\na;3,125\nb;2,000", {}, [3.125, 2]),
        ('file,score\na,"3,125"\nb,"2,5"', {}, [3.125, 2.5]),
        ('file,score,sd\na,"3,125","0,5"\nb,2,1', {}, [3.125, 2]),
        ('file,score\na,"1,020"\nb,980.5', {}, [1020, 980.5]),
        ('file,score\na,"1,020"\nb,"1,100.5"', {}, [1020, 1100.5]),
        ("file;score\na;1.020\nb;980,5", {}, [1020, 980.5]),
        ("file;score\na;1 020\nb;980", {}, [1020, 980]),
        ('file,score\na,"1,020"\nb,980', {"decimal": "."}, [1020, 980]),
        ('file,score\na,"1,020"\nb,3', {"decimal": ","}, [1.02, 3]),
    ],
)
def test_other_numbers_or_the_option_resolve_an_ambiguous_number(table, options, values):
    assert means(table, **options) == values


@pytest.mark.parametrize(
    "table",
    [
        'file,score\na,"1,020"\nb,980',
        'file,score\na,"1,020"\nb,"1,350"',
        'file,score\na,"1,020"\nb,3.5',
        "file\tscore\na\t1,020\nb\t3",
        "file;score\na;1,020\nb;980",
        "file;score\na;1.020\nb;1.350",
        "file,score\na,1.020\nb,980",
    ],
)
def test_a_number_that_stays_ambiguous_is_refused(table):
    with pytest.raises(
        RatingsError, match=r"line 2: .*'1[.,]020' could be 1.02 or 1020.*--decimal"
    ):
        read(table)


def test_a_workbooks_own_numbers_are_never_ambiguous():
    assert means(workbook(data=[["file", "score"], ["a", 1.125], ["b", 980]])) == [1.125, 980]


PIECES = [*',;\t"\n\r -.0', "1e99", "1,020", "Mean", "rater", "sex", "X1", "a.jpg", "\0", "½", "*"]
OPTIONS = [{}, {}, {"score_column": "*"}, {"rater_column": "rater"}, {"ignore": "age"}]


@pytest.mark.parametrize("seed", range(3))
def test_a_mutated_table_gives_a_result_or_our_error(seed):
    rng = random.Random(seed)
    samples = [(text, LETTERS) for text in SAME.values()]
    samples += [(text, NUMBERS) for text in BY_NUMBER.values()]
    for text, photos in samples * 8:
        for _ in range(rng.randint(1, 4)):
            start, source = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
            piece = rng.choice([*PIECES, "", "", text[source : source + 12]])
            text = text[:start] + piece + text[start + rng.randrange(4) :]
        with contextlib.suppress(RatingsError):
            assert np.isfinite(read(text, photos, **rng.choice(OPTIONS)).rows.rating).all()


def test_a_mutated_workbook_gives_a_result_or_our_error():
    rng = random.Random(0)
    whole = workbook(data=[["file", "Ann", "Bo"], ["a", 1, 2], ["b", 3, 4]]).read_bytes()
    for _ in range(150):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        with contextlib.suppress(RatingsError):
            assert means(bytes(data)) == [1.5, 3.5]
