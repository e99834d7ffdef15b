"""Seeded tables of simulated ratings, each with the scores that were planted in it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

NAMES = ["Ann", "Bo", "Max", "Se-ri", "Mean", "Min-jun", "Zoé", "李明", "Olu", "Ida", "Sam", "Kai"]


class Case(NamedTuple):
    table: pd.DataFrame
    scores: pd.Series
    raters: list[str]
    """The headings of the ratings, for `score_column`."""


def ratings(random, faces, raters, top, noise=0.12):
    """Raters correlate at about 0.7 with the default noise, and each has their own bias."""
    true_score = random.permutation(np.linspace(0.15, 0.85, faces))[:, None]
    perceived = (
        true_score + random.normal(0, noise, (faces, raters)) + random.normal(0, 0.03, raters)
    )
    return 1 + (top - 1) * perceived.clip(0, 1)


def _headings(random, count):
    if count <= len(NAMES) and random.random() < 0.6:
        return [str(name) for name in random.choice(NAMES, count, replace=False)]
    form = str(random.choice(["rater_{}", "Bewerter {}", "P{:02}", "{}"]))
    return [form.format(number + 1) for number in range(count)]


def _summaries(wide):
    mean, error = wide.mean(axis=1), wide.sem(axis=1)
    return {
        ("mean", "M", "Mittelwert", "moyenne", "平均"): mean.round(2),
        ("sd", "S.D.", "Standardabweichung", "Rating (SD)"): wide.std(axis=1).round(2),
        ("se", "SEM"): error.round(2),
        ("CI low", "untere Grenze", "2.5%"): (mean - 2 * error).round(2),
        ("CI high", "obere Grenze", "97.5%"): (mean + 2 * error).round(2),
        ("median", "Mdn", "Zentralwert"): wide.median(axis=1),
        ("sum", "Summe", "total"): wide.sum(axis=1),
        ("min", "lowest"): wide.min(axis=1),
        ("max", "highest"): wide.max(axis=1),
        ("n", "Anzahl", "votes"): wide.count(axis=1),
        ("rank", "Platz"): mean.rank(method="first", ascending=False),
    }


def _unrelated_columns(random, mean):
    count = len(mean)
    return {
        ("age", "Alter", "年龄"): random.integers(18, 70, count),
        ("year", "Jahr"): random.integers(1990, 2025, count),
        ("No", "Zeile", ""): 1 + np.arange(count),
        ("session", "Sitzung"): 1 + np.arange(count) * 2 // count,
        ("group", "Gruppe", "site"): random.integers(1, 4, count),
        ("Smiling", "Attractive", "Brille"): 1 * (mean + random.normal(0, 1, count) > mean.mean()),
        ("likes", "Stimmen"): random.poisson(25, count),
    }


def _add_some_columns(random, table, extras):
    for place in random.permutation(len(extras))[: random.integers(1, 4)]:
        headings = list(extras)[place]
        if (heading := str(random.choice(headings))) not in table:
            table.insert(random.integers(table.shape[1] + 1), heading, extras[headings])
    return table


def _wide(random, faces, noise=0.12, sliders=False, gaps=0.0):
    count, top = random.choice([2, 3, 4, 6, 12, 60]), random.choice([5, 7, 10])
    values = ratings(random, faces, count, top, noise).round(2 if sliders else 0)
    skipped = random.random(values.shape) < gaps
    skipped[np.arange(faces), np.arange(faces) % count] = False
    files = pd.Index([f"f{number}.jpg" for number in range(faces)], name="file")
    return pd.DataFrame(values, files, _headings(random, count)).mask(skipped)


def _random_layout(random, table):
    if random.random() < 0.25:
        return table.T.rename_axis(str(random.choice(["rater", "who"]))).reset_index()
    return table.reset_index()


def _long(wide):
    return wide.rename_axis(columns="rater").stack().dropna().reset_index(name="rating")


def plain(random, faces):
    """One of the documented layouts, with the documented other columns."""
    wide = _wide(random, faces, gaps=random.choice([0, 0.1]))
    scores, layout = wide.mean(axis=1), random.integers(5)
    age = random.integers(18, 70, faces)
    if layout == 0:
        return Case(scores.reset_index(name="score").assign(age=age), scores, ["score"])
    if layout == 1:
        return Case(_long(wide).assign(trial=lambda rows: rows.index), scores, ["rating"])
    if layout == 2 and not {"Mean", "Max"} & set(wide):
        table = wide.assign(age=age, mean=scores.round(2), sd=wide.std(axis=1).round(2))
        return Case(table.reset_index(), scores, list(wide))
    return Case(_random_layout(random, wide), scores, list(wide))


def raters_and_more(random, faces):
    noise, gaps = random.choice([0.12, 0.2]), random.choice([0, 0, 0.3])
    wide = _wide(random, faces, noise, random.random() < 0.2, gaps)
    scores = wide.mean(axis=1)
    table = _add_some_columns(
        random, wide.copy(), _summaries(wide) | _unrelated_columns(random, scores)
    )
    return Case(_random_layout(random, table), scores, list(wide))


def unusual_raters(random, faces):
    """They disagree, use sliders, or skip most faces."""
    noise, gaps = random.choice([0.12, 2]), random.choice([0, 0.8])
    wide = _wide(random, faces, noise, random.random() < 0.5, gaps).dropna(axis=1, how="all")
    return Case(_random_layout(random, wide), wide.mean(axis=1), list(wide))


def score_and_more(random, faces):
    """A mean, or one rater's whole numbers."""
    wide = _wide(random, faces)
    extras = _summaries(wide)
    headings, scores = next(iter(extras)), extras.pop(next(iter(extras)))
    if random.random() < 0.4:
        headings, scores, extras = ("Note", "Bewertung", "Ann"), wide.iloc[:, 0], {}
    heading = str(random.choice([*headings, "score"]))
    table = _add_some_columns(
        random, scores.to_frame(heading), extras | _unrelated_columns(random, scores)
    )
    return Case(_random_layout(random, table), scores, [heading])


def long_and_more(random, faces):
    wide = _wide(random, faces)
    table = _long(wide)
    extras = _unrelated_columns(random, table.rating) | {
        ("confidence",): random.integers(1, 6, len(table))
    }
    who, heading = random.choice(["rater", "Wer"]), str(random.choice(["rating", "Note"]))
    table = _add_some_columns(
        random, table.rename(columns={"rater": who, "rating": heading}), extras
    )
    return Case(table, wide.mean(axis=1), [heading])


def tally(random, faces):
    """How many raters gave each grade."""
    grades = ratings(random, faces, 30, 5, 0.25).round()
    if random.random() < 0.5:
        grades[np.arange(30) >= random.integers(10, 31, (faces, 1))] = np.nan
    files = pd.Index([f"f{number}.jpg" for number in range(faces)], name="file")
    form = str(random.choice(["{}", "votes_{}", "{} Sterne"]))
    table = pd.DataFrame({form.format(n): (grades == n).sum(axis=1) for n in range(1, 6)}, files)
    scores = pd.Series(np.nanmean(grades, axis=1), files)
    return Case(table.assign(Schnitt=scores).reset_index(), scores, ["Schnitt"])


TRICKY = (raters_and_more, unusual_raters, score_and_more, long_and_more, tally)
