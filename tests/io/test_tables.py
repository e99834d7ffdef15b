"""CSV output in which no text can run as a spreadsheet formula."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fagans_fast.io.tables import write_csv


def round_trip(*row):
    stream = io.StringIO()
    write_csv(stream, ["column"] * len(row), [row])
    _, read = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    return read


@pytest.mark.parametrize("text", ["=cmd|' /C calc'!A0", "+1", "-2+3", "@SUM(A1)", "\t=1", "  =1"])
def test_a_formula_stays_text(text):
    assert round_trip(text, Path(text)) == [f"'{text}"] * 2


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_any_text_comes_back_whole_and_never_as_a_formula(text):
    cell, after = round_trip(text, "next")
    assert cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert after == "next"


def test_numbers_are_not_escaped_and_missing_values_are_empty():
    row = (-1, np.float64(-0.25), np.float32(0.5), np.int64(-3), None, float("nan"))
    assert round_trip(*row) == ["-1", "-0.25", "0.5", "-3", "", ""]


def test_a_file_is_written_atomically(tmp_path):
    path = tmp_path / "table.csv"
    write_csv(path, ["=name"], [["лицо \udcff.jpg"]])
    written = '\ufeff"\'=name"\n"лицо \\udcff.jpg"\n'.encode()
    assert path.read_bytes() == written
    with pytest.raises(FileExistsError):
        write_csv(path, ["other"], [], exclusive=True)
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["name"], ([1 / number] for number in (1, 0)))
    assert path.read_bytes() == written
