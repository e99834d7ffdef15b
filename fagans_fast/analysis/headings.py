"""What a column's heading says that it holds."""

import re
import unicodedata
from enum import Enum, auto


class Holds(Enum):
    PHOTO = auto()
    LABEL = auto()
    """Such as `id`: of a photo, a rater or a row."""
    RATER = auto()
    GENDER = auto()
    SCORE = auto()
    MEAN = auto()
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
NO_RATINGS = GENDERS | _set(
    "sd std stdev stddev deviation se sem var variance n num count raters min max median mode sum "
    "total rank age year date time timestamp rt duration trial block order index unnamed row fold "
    "split width height weight ethnicity race group condition"
)


def words(heading: str) -> list[str]:
    """Without what stands in brackets, which is a unit or a scale."""
    plain = re.sub(r"(?<=\S)\s*[(\[].*", "", unicodedata.normalize("NFKC", heading))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold())


def same(heading: str, wanted: str) -> bool:
    return "".join(words(heading)) == "".join(words(wanted)) != ""


def holds(heading: str) -> Holds:
    said = set(words(heading))
    core = said - LABELS
    if not said or "unnamed" in said:
        return Holds.NO_RATING
    if any(map(str.isdigit, said)):
        # A rater, as in rating_2 or a worker's code, unless it gives a scale, as in rating_1_7.
        is_scale = re.search(r"\d\s*(-|_|to|_to_)\s*\d+$", heading) and core & SCORES
        return Holds.SCORE if is_scale and not core & NO_RATINGS else Holds.UNKNOWN
    if not core:
        return Holds.LABEL
    if core <= PHOTOS:
        return Holds.PHOTO
    if core <= RATERS:
        return Holds.RATER
    if core - PHOTOS <= GENDERS:
        return Holds.GENDER
    if core & NO_RATINGS or said & LABELS:
        return Holds.NO_RATING
    if core & MEANS:
        return Holds.MEAN
    return Holds.SCORE if core & SCORES else Holds.UNKNOWN
