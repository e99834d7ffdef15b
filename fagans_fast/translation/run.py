"""One call of `fagans translate`: the files go the way of `fagans enhance`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fagans_fast.batch.run import Run
from fagans_fast.translation.translator import Translator


class TranslationRun(Run):
    def __init__(
        self,
        inputs: Sequence[str],
        output: str,
        to: str,
        settings: Mapping[str, Any],
        *,
        overwrite: bool,
        again: bool,
    ) -> None:
        plain = {**settings, "model": "classic", "device": "cpu"}
        super().__init__(inputs, output, plain, overwrite=overwrite, again=again)
        translator = Translator(to, settings.get("model"), self._recipe.enhancer.threads)
        self._recipe = replace(self._recipe, enhancer=translator, takes_retouched=True)
