"""What a column's heading suggests. It is a hint, which the values must bear out."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

MAX_REMEMBERED = 2**14
SCALE = re.compile(r"(?<=\S)\s*[(\[].*|(?<=[a-z])[ _][01](-|_| to |_to_)([4-9]|10|100)$")


class Holds(Enum):
    PHOTO = auto()
    LABEL = auto()
    """Such as `id`: of a photo, a rater or a row."""
    RATER = auto()
    GENDER = auto()
    SCORE = auto()
    MEAN = auto()
    SUMMARY = auto()
    """Such as `max`: made from ratings, or else a rater's name."""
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


@lru_cache(MAX_REMEMBERED)
def words(heading: str) -> tuple[str, ...]:
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return tuple(re.findall(r"[^\W\d_]+|\d+", plain.casefold()))


def bare(heading: str) -> str:
    """Without the unit or scale, as in `Rating (1-7)` and `rating_1_7`."""
    return SCALE.sub("", heading)


def same(heading: str, wanted: str) -> bool:
    return "".join(words(bare(heading))) == "".join(words(wanted)) != ""


@lru_cache(MAX_REMEMBERED)
def holds(heading: str) -> Holds:
    said, all_said = set(words(bare(heading))), set(words(heading))
    core = said - LABELS
    if not said or "unnamed" in said:
        return Holds.NO_RATING
    if any(map(str.isdigit, said)):
        return Holds.UNKNOWN
    if not core:
        return Holds.LABEL
    if core <= PHOTOS:
        return Holds.PHOTO
    if core <= RATERS:
        return Holds.RATER
    if core - PHOTOS <= GENDERS:
        return Holds.GENDER
    if all_said & NO_RATINGS or said & LABELS:
        return Holds.NO_RATING
    if all_said & SUMMARIES and core <= SUMMARIES | SCORES:
        return Holds.SUMMARY
    if core <= SCORES | MEANS | PHOTOS:
        return Holds.MEAN if core & MEANS else Holds.SCORE
    return Holds.UNKNOWN


def listed(headings: Sequence[str], most: int = 8) -> str:
    named = [repr(heading) for heading in headings if heading]
    return ", ".join(named[:most]) + f" and {len(named) - most:,} more" * (len(named) > most)
