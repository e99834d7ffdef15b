"""The types of TIFF's tags."""

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 2, 3, 4, 5, 7, 16
# For each type, a letter of `struct` for each number in a value.
CODES = dict(enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], 1)) | {
    16: "Q",
    17: "q",
    18: "Q",
}
WHOLE = {type for type, code in CODES.items() if code not in "fd"}
DIRECTORIES = (13, 18)
"""Their values say where another directory starts."""
