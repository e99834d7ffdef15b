"""Table 3 of "Understanding Beauty via Deep Facial Features", on three other rated sets.

python -m benchmarks.replication SCUT-FBP5500_v2 MEBeauty london -o report
"""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.report import print_table
from fagans_fast.analysis import DataSet, analyze
from fagans_fast.analysis.report import display_name, signed

# The paper's r, its p and Welch's p, on its merged data.
PAPER = {
    "Arched_Eyebrows": (0.055, 2.13e-3, 1.60e-3),
    "Attractive": (0.151, 8.27e-17, 9.82e-17),
    "Big_Nose": (-0.047, 9.20e-3, 2.77e-3),
    "Heavy_Makeup": (0.104, 1.10e-8, 1.17e-8),
    "High_Cheekbones": (0.043, 1.80e-2, 9.56e-3),
    "Male": (-0.081, 8.18e-6, 6.03e-6),
    "Mouth_Slightly_Open": (-0.035, 5.16e-2, 2.45e-2),
    "Wearing_Lipstick": (0.122, 1.60e-11, 3.74e-11),
    "Young": (0.042, 1.97e-2, 3.63e-3),
}


def scut(folder: Path) -> DataSet:
    """The second letter of a name is the gender."""
    table = pd.read_csv(
        folder / "train_test_files/All_labels.txt", sep=" ", names=["file", "score"]
    )
    return DataSet(folder / "Images", table.assign(gender=table.file.str[1]), name="SCUT")


def mebeauty(folder: Path) -> DataSet:
    """Each rater's own ratings. The path holds the gender, and rows without one are dropped."""
    table = pd.read_excel(folder / "scores/generic_scores_all_2022.xlsx", engine="calamine")
    table = pd.concat([table, table.path.str.split("/").str[-3].rename("gender")], axis=1)
    table = table.dropna(subset="path").drop(columns="image")
    return DataSet(folder / "original_images", table, name="MEBeauty")


def london(folder: Path) -> DataSet:
    return DataSet(folder / "neutral_front", folder / "people.csv", name="London")


def small(p: float) -> str:
    return f"{p:.1g}" if p > 1e-300 else "<1e-300"


def cell(row: pd.Series, effect: str = "r", finding: str = "finding") -> str:
    if "rare" in row["flags"]:
        return "rare"
    text = signed(row[effect], 3)
    return f"**{text}**" if row[finding] else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for source in (sources := (scut, mebeauty, london)):
        parser.add_argument(source.__name__, type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    data_sets = [source(getattr(arguments, source.__name__)) for source in sources]
    analysis = analyze(*data_sets, cache=arguments.output / "attributes.sqlite")
    analysis.write(arguments.output)

    results = analysis.correlations.set_index(["attribute", "data_set", "group"]).sort_index()
    merged, parts = [], []
    for name, (r, *paper) in PAPER.items():
        row = analysis.overall.loc[name]
        figures = [f"{signed(row.r_low, 3)}, {signed(row.r_high, 3)}"]
        figures += [f"{small(row.p)}, {small(row.welch_p)}"]
        adjusted = cell(row, "adjusted_r", "adjusted_finding")
        label = display_name(name) + " (poorly predicted)" * ("poorly" in row["flags"])
        merged.append(
            [label, signed(r, 3), ", ".join(map(small, paper)), cell(row), *figures, adjusted]
        )
        groups = [
            *((one.name, "all") for one in data_sets),
            ("merged", "female"),
            ("merged", "male"),
        ]
        cells = [cell(results.loc[name, *group]) for group in groups]
        parts.append([label, *([*cells[:3], "", ""] if name == "Male" else cells)])
    header = ["Attribute", "Paper's r", "Its p, Welch p", "Our r", "95% interval", "Our p, Welch p"]
    print_table([*header, "Gender held fixed"], merged)
    print_table(["Attribute", "SCUT", "MEBeauty", "London", "Women", "Men"], parts)
    print("", *analysis.data_sets, analysis.left_out.value_counts(["data_set", "reason"]), sep="\n")


if __name__ == "__main__":
    main()
