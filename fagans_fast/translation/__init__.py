"""Changes one attribute of each face, for studies of what raters prefer."""

from fagans_fast.translation.targets import TARGETS
from fagans_fast.translation.translator import Translator

__all__ = ["TARGETS", "Translator"]
