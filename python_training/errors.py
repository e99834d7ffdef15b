"""What training raises for a cause that the user can mend."""

from fagans_fast.errors import FagansError


class TrainingError(FagansError):
    pass
