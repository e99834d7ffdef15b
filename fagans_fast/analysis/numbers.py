"""Numbers as people write them, where `1,020` can be about one or about a thousand."""

import math
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from fagans_fast.analysis.data_set import RatingsError

# Sums of squares of these still fit a float.
LARGEST = 1e50
PLAIN = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?")
TWO_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '])[0-9]{3}(\1[0-9]{3}){0,4}((?!\1)[.,][0-9]+)?")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")


def _ungrouped(text: str) -> str:
    grouped = GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and not TWO_WAY.fullmatch(text) else text


def number(text: str) -> float:
    """NaN if it is none. A mark that could be either is taken for the decimal one."""
    text = _ungrouped(_plain(text))
    value = float(text.replace(",", ".")) if PLAIN.fullmatch(text) else math.nan
    return value if abs(value) < LARGEST else math.nan


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The one that is shown by the numbers which can be read in only one way."""
    one_way = (text for text in map(_plain, numbers) if not TWO_WAY.fullmatch(text))
    marks = {".", ","}.intersection("".join(map(_ungrouped, one_way)))
    return marks.pop() if len(marks) == 1 else None


def settled(answers: pd.DataFrame, given: str | None, shown: str | None, usual: str) -> pd.Series:
    """The ratings, with each like `1,020` read by the decimal mark.

    That is `given` by the caller, `shown` by the table's numbers, or `usual` with its separator.
    """
    texts = answers.text[answers.typed].unique().tolist()
    signs = {text: found[1] for text in texts if (found := TWO_WAY.fullmatch(_plain(text)))}
    if not signs:
        return answers.rating
    sign = answers.text.map(signs).where(answers.typed)
    others, own = answers.rating[sign.isna()].abs(), decimal_mark(texts)
    mark = given or own or shown or usual
    is_thousands = sign.notna() & (sign != mark)
    # Either reading must leave them as large as the other ratings.
    may_be_large = (own or shown) and (others.max() >= 100 if len(others) else mark == usual)
    may_be_small = own or not others.max() >= 100
    doubtful = sign.notna() & is_thousands.map({True: not may_be_large, False: not may_be_small})
    if not given and doubtful.any():
        odd = answers[doubtful].iloc[0]
        raise RatingsError(
            f"line {odd.line}: the rating {odd.text!r} could be {odd.rating:g} or "
            f"{1000 * odd.rating:.0f}: give the decimal mark, with --decimal . or --decimal ,"
        )
    return answers.rating.mask(is_thousands, (1000 * answers.rating).round())
