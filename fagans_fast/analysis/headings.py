"""Guesses a column's content from its heading. Callers check the guess against the values."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

CACHE_SIZE = 2**14
SCALE = re.compile(r"(?<=\S)\s*[(\[].*|(?<=[a-z])[ _][01](-|_| to |_to_)([4-9]|10|100)$")


class ColumnKind(Enum):
    PHOTO = auto()
    LABEL = auto()
    """Such as `id`: of a photo, a rater or a row."""
    RATER = auto()
    GENDER = auto()
    SCORE = auto()
    MEAN = auto()
    SUMMARY = auto()
    """Such as `max`: computed from the ratings, or else a rater's name."""
    NO_RATING = auto()
    UNKNOWN = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


LABELS = _set("id name no nr number code")
PHOTOS = _set("file filename filepath image img photo picture pic face stimulus stim path target")
RATERS = _set(
    "rater participant subject judge annotator worker user observer respondent voter reviewer"
)
GENDERS = _set("gender sex")
SCORES = _set(
    "score rating grade vote beauty attractive attractiveness trust trustworthy trustworthiness "
    "dominant dominance warmth competence likeability masculinity femininity health"
)
MEANS = _set("mean average avg")
SUMMARIES = _set("min max median mode sum total rank")
NO_RATINGS = GENDERS | _set(
    "sd std stdev n count raters age year time rt trial block order index fold split width height "
    "ethnicity group condition"
)


@lru_cache(CACHE_SIZE)
def words(heading: str) -> tuple[str, ...]:
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return tuple(re.findall(r"[^\W\d_]+|\d+", plain.casefold()))


def without_scale(heading: str) -> str:
    """The heading without its unit or scale, as in `Rating (1-7)` and `rating_1_7`."""
    return SCALE.sub("", heading)


def heading_matches(heading: str, wanted: str) -> bool:
    return "".join(words(without_scale(heading))) == "".join(words(wanted)) != ""


@lru_cache(CACHE_SIZE)
def column_kind(heading: str) -> ColumnKind:
    main_words, all_words = set(words(without_scale(heading))), set(words(heading))
    core = main_words - LABELS
    if not main_words or "unnamed" in main_words:
        return ColumnKind.NO_RATING
    if any(map(str.isdigit, main_words)):
        return ColumnKind.UNKNOWN
    if not core:
        return ColumnKind.LABEL
    if core <= PHOTOS:
        return ColumnKind.PHOTO
    if core <= RATERS:
        return ColumnKind.RATER
    if core - PHOTOS <= GENDERS:
        return ColumnKind.GENDER
    if all_words & NO_RATINGS or main_words & LABELS:
        return ColumnKind.NO_RATING
    if all_words & SUMMARIES and core <= SUMMARIES | SCORES:
        return ColumnKind.SUMMARY
    if core <= SCORES | MEANS | PHOTOS:
        return ColumnKind.MEAN if core & MEANS else ColumnKind.SCORE
    return ColumnKind.UNKNOWN


def format_headings(headings: Sequence[str], max_count: int = 8) -> str:
    named = [repr(heading) for heading in headings if heading]
    return ", ".join(named[:max_count]) + f" and {len(named) - max_count:,} more" * (
        len(named) > max_count
    )
