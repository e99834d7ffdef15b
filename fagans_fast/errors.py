"""What can go wrong, beyond a plain `TypeError` or `ValueError` for a wrong argument."""


class FagansError(Exception):
    """The base of this package's own errors."""


class ImageError(FagansError, ValueError):
    """An image cannot be read or written."""


class ModelError(FagansError):
    """A model's folder is incomplete, damaged or too new."""


class DeviceError(FagansError, RuntimeError):
    """The device that was asked for cannot be used."""
