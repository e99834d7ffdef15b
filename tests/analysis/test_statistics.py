"""The statistics, checked against SciPy, statsmodels, published figures and simulations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fagans_fast.analysis.effects import effects, holm
from fagans_fast.analysis.scores import agreement, combine_ratings

# Shrout and Fleiss (1979), Table 2: six targets and four judges.
PUBLISHED_RATINGS = [
    [9, 2, 5, 8],
    [6, 1, 3, 2],
    [8, 4, 6, 8],
    [7, 1, 2, 6],
    [10, 5, 6, 9],
    [6, 2, 4, 7],
]


def long(wide):
    rows = pd.DataFrame(wide).stack().dropna().rename_axis(["photo", "rater"])
    return rows.reset_index(name="rating")


def estimate(present, scores, strata):
    table = pd.DataFrame(present)
    return effects(table, pd.Series(scores), pd.Series(strata), gender="Male", one_gender=False)


@pytest.mark.parametrize(("count", "offset"), [(14, 0), (90, 0), (700, 1e6)])
def test_each_figure_against_scipy_and_statsmodels(count, offset):
    random = np.random.default_rng(count)
    strata = random.integers(0, 3, count)
    present = random.random((count, 4)) < 0.25 + 0.2 * strata[:, None]
    scores = offset + strata + present[:, 0] + random.normal(0, 1 + present[:, 1])
    found = estimate(present, scores, strata)
    for column, row in found.iterrows():
        has = present[:, column]
        pearson = stats.pearsonr(has.astype(float), scores)
        welch = stats.ttest_ind(scores[has], scores[~has], equal_var=False)
        tail = "greater" if pearson.statistic > 0 else "less"
        one_tail = stats.ttest_ind(scores[has], scores[~has], equal_var=False, alternative=tail)
        data = pd.DataFrame({"y": scores, "x": has.astype(float), "s": strata})
        fit = smf.ols("y ~ x + C(s)", data).fit(cov_type="HC3", use_t=True)
        residuals = (smf.ols(f"{name} ~ C(s)", data).fit().resid for name in "xy")
        expected = {
            ("with", "without"): (has.sum(), (~has).sum()),
            ("r", "p", "r_low", "r_high"): (*pearson, *pearson.confidence_interval()),
            ("mean_with", "mean_without"): (scores[has].mean(), scores[~has].mean()),
            ("difference_low", "difference_high"): welch.confidence_interval(),
            ("welch_p",): (one_tail.pvalue,),
            ("adjusted_difference", "adjusted_p"): (fit.params.x, fit.pvalues.x),
            ("adjusted_difference_low", "adjusted_difference_high"): fit.conf_int().loc["x"],
            ("adjusted_r",): (stats.pearsonr(*residuals).statistic,),
        }
        for names, values in expected.items():
            np.testing.assert_allclose(row[list(names)], list(values), 1e-5, err_msg=str(names))
    for name, tails in {"p": 1, "welch_p": 2, "adjusted_p": 1}.items():
        corrected = multipletests(tails * found[name], method="holm")[1]
        np.testing.assert_allclose(found[f"{name}_holm"], corrected)


@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=40))
def test_holm_follows_its_definition_and_counts_only_tests_that_were_made(values):
    made = [p for p in values if p == p]
    for p, corrected in zip(values, holm(np.array(values, float)), strict=True):
        steps = [q * sum(other >= q for other in made) for q in made if q <= p]
        assert corrected == pytest.approx(min(max(steps), 1) if steps else np.nan, nan_ok=True)


def test_error_rates_where_only_gender_matters():
    random = np.random.default_rng(0)
    adjusted_false_positives, covered, raw_false_positives = [], [], []
    for _ in range(200):
        male = random.random(200) < 0.5
        present = random.random((200, 40)) < np.where(male, 0.1, 0.5)[:, None]
        found = estimate(present, random.normal(-1.0 * male, 1 + male), male)
        adjusted_false_positives.append((found.adjusted_p_holm < 0.05).any())
        covered += list((found.adjusted_difference_low < 0) & (found.adjusted_difference_high > 0))
        raw_false_positives.append((found.p_holm < 0.05).any())
    assert np.mean(adjusted_false_positives) < 0.085  # 0.05, and a little over two standard errors.
    assert 0.94 < np.mean(covered) < 0.965
    assert np.mean(raw_false_positives) > 0.5


def test_what_cannot_be_estimated_is_empty():
    male = np.arange(12) < 6
    present = {"never": male & False, "once": np.arange(12) == 0, "beard": male, "Male": male}
    found = estimate(present, np.arange(12.0) % 5, male)
    assert list(found.r.isna()) == [True, True, False, False]
    assert found.adjusted_p.isna().all()


def test_a_face_alone_in_its_stratum_changes_no_adjusted_effect():
    random = np.random.default_rng(1)
    present, scores = random.random((31, 3)) < 0.5, random.normal(size=31)
    strata = np.arange(31) // 15
    alone, without = (estimate(present[:n], scores[:n], strata[:n]) for n in (31, 30))
    pd.testing.assert_frame_equal(alone.filter(like="adjusted"), without.filter(like="adjusted"))


def test_agreement_on_the_published_example():
    found = agreement(long(PUBLISHED_RATINGS))
    assert (found.icc, found.icc_of_mean) == pytest.approx((0.17, 0.44), abs=0.005)
    assert (found.icc_low, found.icc_high) == pytest.approx((-0.13, 0.72), abs=0.005)


def test_agreement_when_raters_skip_faces():
    random = np.random.default_rng(2)
    wide = pd.DataFrame(random.normal(size=(2000, 1)) + random.normal(size=(2000, 9)))
    wide = wide.mask(random.random(wide.shape) < 0.5).dropna(how="all")
    found = agreement(long(wide))
    assert found.icc_low < 0.5 < found.icc_high < found.icc_low + 0.06
    f = stats.f_oneway(*(row[~np.isnan(row)] for row in wide.to_numpy())).statistic
    assert found.icc_of_mean == pytest.approx(1 - 1 / f)
    each = [wide[rater].corr(wide.drop(columns=rater).mean(axis=1)) for rater in wide]
    assert found.rater_r == pytest.approx(np.median(each))


def test_agreement_needs_several_ratings_and_can_be_perfect():
    assert agreement(long([[1], [2], [3]])) is None
    assert agreement(long([[1, 1], [2, 2], [3, 3]])).icc == 1


def test_votes_and_ties():
    ratings = long([[1, 1, 3, 2], [3, 3, 1, 1], [2, None, None, None]])
    assert list(combine_ratings(ratings, "majority")) == [1, 2, 2]
    assert list(combine_ratings(ratings, "mean")) == [1.75, 2, 2]
