"""Options in words, for the command and the HTTP API."""

import argparse

SLIDERS = {
    "strength": "the whole edit; 0 changes nothing, and above 1 it saturates",
    "geometry": "the change of shape",
    "appearance": "skin, eyes and lips together",
    "skin": "the evening of the skin",
    "eyes": "the definition of eyes and brows",
    "lips": "the colour of the lips",
}
FLAGS = {
    "strip_metadata": "keep only the colour profile and the orientation",
    "json": "print a line of JSON for each file",
    "compare": "write each face before and after, beside the output",
    "report": "write one HTML contact sheet",
    "save_edits": "write the edits beside the output, for --edits",
    "layers": "write the gain and the displacement as 16-bit TIFF files",
}
AGAIN = "take files that are our own output, which are otherwise passed over"


def face_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 0,2, not {text!r}") from None
