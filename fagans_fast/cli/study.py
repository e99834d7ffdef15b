"""Run a blind rating study: people choose between two versions of each photo."""

import argparse
import math
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

from fagans_fast.base.checks import check_choice
from fagans_fast.cli.serve import access_from, add_address_arguments
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import FagansError, needing, one_line
from fagans_fast.models.bundle import METHODS

SMALLEST_SIZE, LARGEST_SIZE = 64, 8192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)

    def step(name: str, meaning: str) -> argparse.ArgumentParser:
        return steps.add_parser(name, help=meaning, description=meaning)

    create = step("create", "Make the pairs, in a new folder.")
    create.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder of originals")
    create.add_argument("-o", "--output", type=Path, required=True, help="the study's folder")
    create.add_argument(
        "--folder",
        action="append",
        default=[],
        metavar="[NAME=]FOLDER",
        help="a condition: other versions of the photos, under the same names",
    )
    create.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="[NAME=]METHOD[:MODEL]",
        help=f"a condition: the photos retouched by {', '.join(METHODS)}",
    )
    create.add_argument(
        "--compare",
        action="append",
        nargs=2,
        metavar="NAME",
        help="plan a comparison of two conditions; the default is every two",
    )
    create.add_argument(
        "--head-to-head", action="store_true", help="also pair the conditions with each other"
    )
    create.add_argument("--close-up", action="store_true", help="show only the largest face")
    create.add_argument("--question", default="Which picture do you find more attractive?")
    for name, default, meaning in [
        ("raters-per-pair", 40, "the answers that each pair gets"),
        ("pairs-per-rater", 50, "the maximum answers from one rater"),
        ("size", 1024, "the maximum pixels on a picture's long side"),
    ]:
        meaning += " (default: %(default)s)"
        create.add_argument(f"--{name}", type=int, default=default, metavar="N", help=meaning)

    serve = step("serve", "Show the pairs to raters, and store their answers.")
    serve.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    add_address_arguments(serve, 8422)

    analyze = step("analyze", "Estimate what the raters preferred.")
    analyze.add_argument("study", type=Path, metavar="STUDY", help="its folder, or study.sqlite")
    analyze.add_argument("-o", "--output", type=Path, help="a folder; the default is STUDY/report")
    analyze.add_argument(
        "--without", action="append", default=[], metavar="RATER", help="leave out this rater"
    )
    analyze.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that are not an unchanged report",
    )


def run(arguments: argparse.Namespace) -> int:
    {"create": _create, "serve": _serve, "analyze": _analyze}[arguments.step](arguments)
    return 0


def _parse_folder(text: str) -> tuple[str, Path]:
    name, equals, path = text.partition("=")
    if equals and not Path(text).is_dir():
        return name, Path(path).expanduser()
    return Path(text).resolve().name, Path(text)


def _parse_method(text: str) -> tuple[str, Enhancer]:
    name, _, rest = text.partition("=")
    method, _, model = (rest or name).partition(":")
    return name, Enhancer(method, model or None, threads=1)


def _planned_comparisons(names: list[str], asked: list[list[str]] | None) -> list[tuple[int, int]]:
    """Omits comparisons with the original, which are always made."""
    if asked is None:
        return list(combinations(range(1, len(names)), 2))
    planned = {}
    for first, second in asked:
        for name in (first, second):
            check_choice("a name in --compare", name, names)
        if first == second:
            raise FagansError(f"--compare needs two conditions, and has {first} twice")
        pair = names.index(first), names.index(second)
        if all(pair):
            planned[frozenset(pair)] = pair
    return list(planned.values())


def _create(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from fagans_fast.study.conditions import Folder, Method, list_photos
    from fagans_fast.study.creation import StudyBuilder
    from fagans_fast.study.store import ORIGINAL, Design, Study

    def on_skip(cause: str) -> None:
        tqdm.write(one_line(f"left out: {cause}"), sys.stderr)

    quotas = arguments.raters_per_pair, arguments.pairs_per_rater
    if not all(0 < quota <= 10**6 for quota in quotas):
        raise FagansError("--raters-per-pair and --pairs-per-rater must be from 1 to a million")
    if not SMALLEST_SIZE <= arguments.size <= LARGEST_SIZE:
        raise FagansError(f"--size must be from {SMALLEST_SIZE} to {LARGEST_SIZE}")
    if not arguments.question.strip():
        raise FagansError("the question is empty")
    named = [*map(_parse_folder, arguments.folder)]
    methods = [Method(*_parse_method(text)) for text in arguments.method]
    names = [ORIGINAL, *(name for name, _ in named), *(method.name for method in methods)]
    if len(names) == 1:
        raise FagansError("there is nothing to compare the photos with: pass --folder or --method")
    for name in names:
        if not name or names.count(name) > 1:
            raise FagansError(f"each condition needs a name of its own, not {name!r}: write NAME=")
    paths = [arguments.photos, *(path for _, path in named)]
    originals = list_photos(arguments.photos, paths, on_skip)
    folders = [Folder(name, list_photos(path, paths, on_skip), originals) for name, path in named]
    design = Design(
        one_line(arguments.question),
        *quotas,
        [*map(one_line, names)],
        _planned_comparisons(names, arguments.compare),
    )
    for path in (path for folder in folders for path in folder.unmatched):
        on_skip(f"{path}: no original has its name")
    options = arguments.size, arguments.close_up, arguments.head_to_head
    StudyBuilder(design, originals, [*folders, *methods], *options, on_skip).create(
        arguments.output
    )

    study = Study(arguments.output)
    pairs, per_rater = Counter(pair.face for pair in study.pairs), study.design.pairs_per_rater
    raters = max(math.ceil(study.answers_wanted / per_rater), max(pairs.values()) * quotas[0])
    print(
        f"{len(study.pairs):,} pairs of {len(pairs):,} photos. Their {study.answers_wanted:,} "
        f"answers need at least {raters:,} raters, who each see up to {per_rater} pairs."
    )


def _serve(arguments: argparse.Namespace) -> None:
    from fagans_fast.study.store import Study

    with needing("web"):
        from fagans_fast.study.app import create_app, persistent_token
        from fagans_fast.web.hosting import Server

    study = Study(arguments.study)
    access = access_from(arguments, lambda: persistent_token(study))
    server = Server(create_app(study, access), access, arguments.port)
    progress = f"{len(study.answers()):,} of {study.answers_wanted:,} answers are in"
    print(f"Raters open {server.link}\n{progress}. Ctrl+C stops the server.", flush=True)
    server.run()


def _analyze(arguments: argparse.Namespace) -> None:
    from fagans_fast.io.report_folder import ReportFolder
    from fagans_fast.study.store import Study

    with needing("analysis"):
        from fagans_fast.study import report, statistics

    study = Study(arguments.study)
    answers = study.answers()
    if unknown := set(arguments.without) - {answer.rater for answer in answers}:
        raise FagansError(f"--without names {min(unknown)!r}, who has given no answer")
    print(f"{len(answers):,} of {study.answers_wanted:,} answers are in.")
    answers = [answer for answer in answers if answer.rater not in arguments.without]
    folder = arguments.output or study.folder / "report"
    failure = None
    try:
        findings = statistics.analyze(study.design, answers)
    except FagansError as error:
        findings, failure = statistics.counts(study.design, answers), error
    output = ReportFolder(folder, "study", report.MARKS, [study.path], arguments.overwrite)
    with output.writing() as scratch:
        report.write_all(scratch, answers, findings, study.design.question)
    written = "The tables are" if failure else "The tables and the plot are"
    print(*report.summary(findings), one_line(f"{written} in {folder}"), sep="\n", flush=True)
    if failure:
        raise failure
