"""The field types of TIFF and EXIF tags."""

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 2, 3, 4, 5, 7, 16
# The `struct` format of one value of each type.
STRUCT_CODES = dict(
    enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], 1)
) | {
    16: "Q",
    17: "q",
    18: "Q",
}
INTEGER_TYPES = {type for type, code in STRUCT_CODES.items() if code not in "fd"}
IFD_TYPES = (13, 18)
"""The types whose values are offsets of other IFDs."""
