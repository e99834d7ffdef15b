"""The exception for training problems that the user can fix."""

from fagans_fast.errors import FagansError


class TrainingError(FagansError):
    pass
