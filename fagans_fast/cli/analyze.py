"""Find which facial attributes correlate with the ratings of a folder of faces."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fagans_fast.cli.arguments import add_options
from fagans_fast.errors import FagansError, one_line

if TYPE_CHECKING:
    from fagans_fast.analysis import Analysis

CACHE = ".fagans/attributes.sqlite"
MAX_NAMES_SHOWN = 5


def scale(text: str) -> tuple[float, float] | None:
    if not text:
        return None
    number = r"\s*(-?\d+(?:\.\d+)?)\s*"
    if not (ends := re.fullmatch(f"{number}(?:-|:|to){number}", text)):
        raise argparse.ArgumentTypeError(f"expected its two ends, such as 1-7, not {text!r}")
    return float(ends[1]), float(ends[2])


def headings(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def mark(text: str) -> str | None:
    return text or None


TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "scale": {"type": scale, "metavar": "1-7", "help": "any other rating stands for no answer"},
    "sheet": {"help": "the sheet of a workbook"},
    "name_column": {"metavar": "COLUMN", "help": "the photos' names"},
    "score_column": {"metavar": "A,B", "help": "the score, or the raters; * stands for any text"},
    "ignore": {"type": headings, "metavar": "A,B", "help": "columns that are not raters"},
    "rater_column": {"metavar": "COLUMN", "help": "who gave each rating"},
    "decimal": {"type": mark, "metavar": "MARK", "help": ". or , where 1,020 could be either"},
}
PER_TABLE: dict[str, dict[str, Any]] = {
    "best": {"choices": ("high", "low"), "help": "the end that raters liked; the default is high"},
    "combine": {"choices": ("mean", "majority"), "help": "the default is mean"},
    "name": {"help": "what the report calls the data set"},
    **TABLE_OPTIONS,
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "photos", nargs="+", type=Path, metavar="PHOTOS", help="a folder, or one for each table"
    )
    parser.add_argument(
        "--ratings",
        action="append",
        required=True,
        type=Path,
        metavar="TABLE",
        help="CSV or a workbook; repeat it to merge data sets",
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER")
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that are not an unchanged report",
    )
    parser.add_argument(
        "--by",
        action="extend",
        type=headings,
        default=[],
        metavar="A,B",
        help="columns that make more subgroups, beside gender",
    )
    parser.add_argument("--cache", type=Path, metavar="FILE", help=f"the default is FOLDER/{CACHE}")
    parser.add_argument("--model", type=Path, metavar="FOLDER", help="another attribute model")
    add_options(parser, ["threads"])
    tables = parser.add_argument_group(
        "tables (give each once for all, or once for each --ratings)"
    )
    for name, settings in PER_TABLE.items():
        tables.add_argument(flag(name), action="append", **settings)


def _for_each_table(label: str, values: list[Any], tables: int) -> list[Any]:
    if len(values) not in (1, tables):
        raise FagansError(
            f"{label} is given {len(values)} times and --ratings {tables}: give it once, or once "
            "for each --ratings"
        )
    return values * (tables // len(values))


def _print_summary(analysis: "Analysis") -> None:
    from fagans_fast.analysis.report import headline

    for summary in analysis.data_sets:
        counts = f"{summary.faces:,} faces and {summary.ratings:,} ratings."
        print(one_line(" ".join([f"{summary.name}:", counts, *summary.notes])))
    for data_set, rows in analysis.left_out.groupby("data_set", sort=False):
        reasons = rows.reason.str.replace(r", such as .*", "", regex=True)
        for reason, count in reasons.value_counts().items():
            names = ", ".join(rows.name[reasons == reason].head(MAX_NAMES_SHOWN))
            more = f" and {count - MAX_NAMES_SHOWN:,} more" * (count > MAX_NAMES_SHOWN)
            line = f"fagans: note: left out of {data_set}: {names}{more} ({reason})"
            print(one_line(line), file=sys.stderr)
    found = headline(analysis)
    for title, attributes in found.items():
        print(f"{title}: {', '.join(attributes)}")
    if any(name.endswith("*") for names in found.values() for name in names):
        print("* poorly predicted")
    if not found:
        print("No attribute clearly goes with these ratings.")


def run(arguments: argparse.Namespace) -> int:
    from fagans_fast.analysis import DataSet, analyze
    from fagans_fast.analysis.output import REPORT, report_folder
    from fagans_fast.attributes import AttributeReader

    tables, output = arguments.ratings, arguments.output
    columns = {
        "ratings": tables,
        "photos": _for_each_table("PHOTOS", arguments.photos, len(tables)),
    }
    for name in PER_TABLE:
        if values := getattr(arguments, name):
            columns[name] = _for_each_table(flag(name), values, len(tables))
    data_sets = [
        DataSet(**dict(zip(columns, values, strict=True)))
        for values in zip(*columns.values(), strict=True)
    ]
    report_folder(output, tables, arguments.overwrite).check()

    analysis = analyze(
        *data_sets,
        by=arguments.by,
        cache=arguments.cache or output / CACHE,
        reader=AttributeReader(model=arguments.model, threads=arguments.threads),
        progress=sys.stderr.isatty(),
    )
    analysis.write(output, overwrite=arguments.overwrite)
    _print_summary(analysis)
    print(one_line(f"wrote {output / REPORT}"))
    return 0
