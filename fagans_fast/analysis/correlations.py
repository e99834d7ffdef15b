"""Builds the table of results: a row for each attribute, in each subgroup of each data set."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fagans_fast.analysis.data_set import RatingsError
from fagans_fast.analysis.effects import ALPHA, effects
from fagans_fast.attributes import NAMES
from fagans_fast.base.arrays import Floats

ALL, GENDER, MALE = "all", "gender", "Male"
MAX_SUBGROUPS = 30
# With fewer faces that have or lack an attribute, a few wrong predictions decide the result.
RARE_COUNT, RARE_SHARE = 10, 0.01
# Below this, the classifier is nearer to chance (0.5) than to perfect.
POOR_ACCURACY = 0.75
RARE, POOR, TIED = "rare", "poorly predicted", "tied to gender"


def group_column(name: str) -> str:
    """The subgroup's column in the table of faces. The prefix avoids clashes with other columns."""
    return f"by {name}"


def _subgroups(faces: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    yield ALL, ALL, faces
    for name in by:
        groups = faces.groupby(group_column(name))
        if len(groups) > MAX_SUBGROUPS:
            raise RatingsError(
                f"{name!r} makes {len(groups)} subgroups, and the limit is {MAX_SUBGROUPS}: "
                "add a column with fewer values, such as bands of age"
            )
        if len(groups) > 1:
            yield from ((name, str(value), members) for value, members in groups)


def _add_findings_and_flags(table: pd.DataFrame, accuracy: Floats) -> pd.DataFrame:
    min_count = max(RARE_COUNT, RARE_SHARE * table.faces.iloc[0])
    rare = np.minimum(table["with"], table.without) < min_count
    is_gender = table.index == MALE
    tied = (table.pop("contrasted") < min_count) & ~rare & ~is_gender
    flags = pd.DataFrame({RARE: rare, POOR: accuracy < POOR_ACCURACY, TIED: tied})
    raw = (table.p_holm < ALPHA) & (table.welch_p_holm < ALPHA) & ~rare
    adjusted = (table.adjusted_p_holm < ALPHA) & ~rare & ~tied

    def direction(significant: pd.Series, effect: pd.Series) -> np.ndarray:
        return np.where(significant, np.where(effect > 0, "preferred", "disfavoured"), "")

    return table.assign(
        finding=direction(raw, table.r),
        adjusted_finding=direction(adjusted, table.adjusted_r),
        balanced_accuracy=accuracy.astype(float),
        flags=["; ".join(flags.columns[row]) for row in flags.to_numpy()],
    )


def correlations(
    name: str, faces: pd.DataFrame, by: Sequence[str], accuracy: Floats
) -> Iterator[pd.DataFrame]:
    """Yields a table for each subgroup. One that is too small for statistics has only counts."""
    for column, group, members in _subgroups(faces, by):
        genders = members[group_column(GENDER)]
        table = effects(
            members[list(NAMES)],
            members.score,
            members.groupby(["data_set", genders]).ngroup(),
            gender=MALE,
            one_gender=genders.nunique() == 1,
        )
        table = _add_findings_and_flags(table, accuracy).rename_axis("attribute").reset_index()
        yield pd.DataFrame({"data_set": name, "by": column, "group": group, **table})
