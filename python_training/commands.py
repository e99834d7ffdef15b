"""What each command of `fagans-train` does."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from fagans_fast.cli.analyze import TABLE_OPTIONS
from fagans_fast.io.atomic import write_atomically
from python_training import pipeline
from python_training.data import sources
from python_training.data.celeba import prepare_celeba
from python_training.data.prepare import INDEX, prepare
from python_training.data.table import rated_folder
from python_training.errors import TrainingError
from python_training.presets import PRESETS, Preset, with_changes
from python_training.run import Run, process_group
from python_training.stages.ranker import cross_validate

SETTINGS = "settings.json"


def _preset(settings: dict[str, Any]) -> Preset:
    preset: Preset = with_changes(PRESETS[settings["preset"]], settings["changes"])
    return preset


def _read_settings(folder: Path) -> dict[str, Any]:
    """The run's preset name, and the `--set` changes of earlier commands."""
    path = folder / SETTINGS
    try:
        settings = dict(json.loads(path.read_bytes()))
        if settings["format"] != 1:
            raise TrainingError(f"{path} needs a later release of fagans_fast")
        _preset(settings)
    except (ValueError, KeyError, TypeError) as error:
        raise TrainingError(f"{path} is not the settings of a run ({error!r})") from None
    return settings


def preset_of(folder: Path) -> Preset:
    return _preset(_read_settings(folder))


def _merge_settings(arguments: Namespace) -> dict[str, Any]:
    settings: dict[str, Any] = {"format": 1, "preset": arguments.preset or "default", "changes": {}}
    if (arguments.run / SETTINGS).exists():
        settings = _read_settings(arguments.run)
    if arguments.preset not in (None, settings["preset"]):
        raise TrainingError(
            f"{arguments.run} has the preset {settings['preset']}: use another folder"
        )
    for name, value in arguments.set:
        settings["changes"].pop(name, None)  # Changes apply in order, so this one goes last.
        settings["changes"][name] = value
    return settings


def _write_left_out(run: Run, name: str, problems: list[str], total: int) -> None:
    listing = run.folder / name
    write_atomically(
        listing, "".join(f"{line}\n" for line in problems).encode(errors="backslashreplace")
    )
    run.log(f"prepare: {total - len(problems)} of {total} photos; {listing} names the others")


def _prepare(run: Run, arguments: Namespace) -> None:
    if bool(arguments.photos) != bool(arguments.ratings):
        raise TrainingError("--photos and --ratings go together")
    rated = sources.scut(arguments.scut) if arguments.scut else []
    rated += sources.mebeauty(arguments.mebeauty) if arguments.mebeauty else []
    unused: list[str] = []
    if arguments.photos:
        options = {name: value for name in TABLE_OPTIONS if (value := getattr(arguments, name))}
        rated += rated_folder(
            arguments.photos, arguments.ratings, run.log, unused.append, **options
        )
    if not rated:
        if (run.data / INDEX).exists() and not arguments.people:
            return
        raise TrainingError("name the rated faces: --scut, --mebeauty, or --photos with --ratings")
    people = sources.people(arguments.people) if arguments.people else []
    if run.is_main:
        problems = prepare(run.data, rated, people) + unused
        _write_left_out(run, "left-out.txt", problems, len(rated) + len(people) + len(unused))
    run.barrier()


def _export(run: Run, kind: str, folder: Path) -> None:
    from python_training.export import export
    from python_training.export_predictors import export_attributes, export_scorer
    from python_training.export_translator import export_translator

    pipeline.check_current(run, pipeline.STAGES if kind == "retouching" else [kind])
    writers = {
        "retouching": export,
        "attributes": export_attributes,
        "scorer": export_scorer,
        "translator": export_translator,
    }
    writers[kind](run, folder)


def _evaluate(run: Run, arguments: Namespace, folder: Path) -> None:
    if arguments.kind == "translator":
        from python_training.evaluation.translations import evaluate_translator

        if arguments.on or arguments.judge:
            raise TrainingError("a translator is judged on CelebA: leave out --on and --judge")
        return evaluate_translator(run, folder, arguments.limit)
    from python_training.evaluation.comparison import evaluate

    evaluate(run, folder, arguments.on, arguments.judge, arguments.limit)


def _check_prepared(arguments: Namespace) -> None:
    on_celeba = {arguments.command, arguments.kind} & {*pipeline.CELEBA_STAGES, "forests"}
    data, command = ("celeba", "prepare-celeba") if on_celeba else ("data", "prepare")
    if not (arguments.run / data / INDEX).exists():
        raise TrainingError(f"{arguments.run} holds no faces yet: run `fagans-train {command}`")


def execute(arguments: Namespace) -> None:
    command, settings = arguments.command, _merge_settings(arguments)
    preset = _preset(settings)
    if command not in ("prepare", "prepare-celeba", "all"):
        _check_prepared(arguments)
    with process_group(arguments.device) as device:
        run = Run(arguments.run, preset, device, arguments.save_every)
        if run.is_main:
            run.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(run.folder / SETTINGS, json.dumps(settings, indent=2).encode())
        if command in ("prepare", "all"):
            _prepare(run, arguments)
        if command == "prepare-celeba" and run.is_main:
            entries = sources.celeba(arguments.celeba)
            problems = prepare_celeba(run.celeba_data, entries)
            _write_left_out(run, "celeba-left-out.txt", problems, len(entries))
        if command == "ranker" and arguments.folds:
            cross_validate(run, pipeline.fingerprint(run, command))
            return
        if command == "translator":
            pipeline.train(run, "classifier")
        for stage in pipeline.STAGES if command == "all" else {command} & pipeline.ALL.keys():
            pipeline.train(run, stage)
    if not run.is_main:
        return
    if command == "forests":
        from python_training.evaluation.forests import evaluate_forests

        evaluate_forests(run, arguments.descriptor, arguments.faces, arguments.trees)
    if command in ("export", "evaluate", "all"):
        kind = arguments.kind
        folder = arguments.model or run.folder / ("model" if kind == "retouching" else kind)
        if command != "evaluate":
            _export(run, kind, folder)
        if command != "export":
            _evaluate(run, arguments, folder)
