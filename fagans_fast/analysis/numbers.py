"""Parses numbers with either decimal mark, where `1,020` may mean 1.02 or 1020."""

import math
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from fagans_fast.analysis.data_set import RatingsError

# Sums of squares of these still fit a float.
MAX_VALUE = 1e50
PLAIN = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?")
AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '])[0-9]{3}(\1[0-9]{3}){0,4}((?!\1)[.,][0-9]+)?")


def _normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def _strip_thousands(text: str) -> str:
    grouped = GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and not AMBIGUOUS.fullmatch(text) else text


def parse_number(text: str) -> float:
    """NaN if the text is not a number. An ambiguous separator is read as the decimal mark."""
    text = _strip_thousands(_normalise(text))
    value = float(text.replace(",", ".")) if PLAIN.fullmatch(text) else math.nan
    return value if abs(value) < MAX_VALUE else math.nan


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The decimal mark that the unambiguous numbers use, or None if they use both or neither."""
    unambiguous = (text for text in map(_normalise, numbers) if not AMBIGUOUS.fullmatch(text))
    marks = {".", ","}.intersection("".join(map(_strip_thousands, unambiguous)))
    return marks.pop() if len(marks) == 1 else None


def resolve_separators(
    answers: pd.DataFrame, given: str | None, inferred: str | None, default: str
) -> pd.Series:
    """The ratings, with ambiguous ones such as `1,020` resolved by the decimal mark.

    `given` is the caller's mark, `inferred` that of the table's other numbers, and `default` the
    usual one for its cell separator.
    """
    texts = answers.text[answers.stored_as_text].unique().tolist()
    separators = {
        text: found[1] for text in texts if (found := AMBIGUOUS.fullmatch(_normalise(text)))
    }
    if not separators:
        return answers.rating
    separator = answers.text.map(separators).where(answers.stored_as_text)
    others, own = answers.rating[separator.isna()].abs(), decimal_mark(texts)
    mark = given or own or inferred or default
    is_thousands = separator.notna() & (separator != mark)
    # The chosen reading must have the magnitude of the other ratings.
    may_be_large = (own or inferred) and (others.max() >= 100 if len(others) else mark == default)
    may_be_small = own or not others.max() >= 100
    unresolved = separator.notna() & is_thousands.map(
        {True: not may_be_large, False: not may_be_small}
    )
    if not given and unresolved.any():
        example = answers[unresolved].iloc[0]
        raise RatingsError(
            f"line {example.line}: the rating {example.text!r} could be {example.rating:g} or "
            f"{1000 * example.rating:.0f}: give the decimal mark, with --decimal . or --decimal ,"
        )
    return answers.rating.mask(is_thousands, (1000 * answers.rating).round())
