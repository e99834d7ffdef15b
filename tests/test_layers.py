"""Imports run one way: interfaces, then jobs, then the pipeline."""

import ast
from pathlib import Path

import fagans_fast

PACKAGE = Path(fagans_fast.__file__).parent
# From the top. Each may import what stands after it. All else is the pipeline.
ABOVE = [
    "__main__",
    "cli",
    "commands",
    "study",
    "web",
    "analysis",
    "translation",
    "attributes",
    "batch",
    "video",
]


def rank(module):
    top = module.split(".")[0]
    return ABOVE.index(top) if top in ABOVE else len(ABOVE)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_nothing_imports_from_above_or_from_training():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = ".".join(path.relative_to(PACKAGE).parts)
        for name in imports(path):
            package, _, module = name.partition(".")
            upwards = package == "fagans_fast" and rank(module) < rank(own)
            if upwards or package in ("torch", "python_training"):
                wrong.append((own, name))
    assert not wrong
