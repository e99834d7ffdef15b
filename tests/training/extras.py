"""Skips the tests that need an extra which is not installed.

Test modules import PyTorch only `if HAS_TRAIN`. A skip at import would report a whole module as
one test, and hide the tests in it that can run.
"""

from importlib.util import find_spec

import pytest

TRAIN = ("torch", "safetensors", "huggingface_hub")
EVALUATE = (*TRAIN, "dlib", "face_recognition_models", "transformers")


def _needs(extra, modules):
    missing = ", ".join(name for name in modules if not find_spec(name))
    return pytest.mark.skipif(bool(missing), reason=f"needs the extra '{extra}': no {missing}")


HAS_TRAIN = all(map(find_spec, TRAIN))
needs_train = _needs("train", TRAIN)
needs_evaluate = _needs("evaluate", EVALUATE)
