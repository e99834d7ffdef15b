"""What Windows does differently, acted out on any system."""

import io
import mimetypes
import os
import sys
from pathlib import Path, PureWindowsPath

import psutil
import pytest

from fagans_fast import cli
from fagans_fast.batch import jobs
from fagans_fast.batch.storage import LocalPath
from fagans_fast.io.user_cache import user_cache
from tests.support.footage import swaying, write_video
from tests.support.samples import encoded, fagans, small_portrait, write_files
from tests.support.serving import studio

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def run_as_on_windows(monkeypatch, *words):
    stdout = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(cli, "ON_WINDOWS", True)
    monkeypatch.setattr(sys, "argv", ["fagans", *words])
    monkeypatch.setattr(sys, "stdout", stdout)
    assert cli.main() == 0
    return stdout.buffer.getvalue().decode()


def test_wildcards_are_expanded_where_the_shell_does_not(monkeypatch):
    write_files(dict.fromkeys(["[1]a.png", "[1]b.png", "1c.png"], encoded(small_portrait(), "PNG")))
    run_as_on_windows(monkeypatch, "enhance", "[1]*.png", "-o", "out")
    assert sorted(path.name for path in Path("out").glob("*.png")) == ["[1]a.png", "[1]b.png"]


def test_a_redirected_table_is_utf_8(monkeypatch):
    write_files({"肖像.png": encoded(small_portrait(), "PNG")})
    assert "肖像.png" in run_as_on_windows(monkeypatch, "score", "肖像.png", "--csv")


def test_a_video_is_closed_before_it_is_replaced(monkeypatch):
    def replace_if_closed(path, target):
        if os.path.realpath(target) in {file.path for file in psutil.Process().open_files()}:
            raise PermissionError("it is open")
        return replace(path, target)

    write_video("a.mp4", swaying(3))
    before, replace = Path("a.mp4").read_bytes(), Path.replace
    monkeypatch.setattr(Path, "replace", replace_if_closed)
    assert fagans("a.mp4 -o a.mp4 --overwrite") == 0
    assert Path("a.mp4").read_bytes() != before


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them():
    mimetypes.add_type("text/plain", ".js")
    with studio() as client:
        assert client.get("/static/studio.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.skipif(os.name == "nt", reason="only an object store could hold such a name")
def test_a_name_that_would_be_a_path_is_refused(monkeypatch):
    write_files({r"in/a\..\..\b.jpg": b"", "in/c.jpg": b""})
    monkeypatch.setattr(jobs, "PurePath", PureWindowsPath)
    found = jobs.find_jobs([LocalPath(Path("in"))], LocalPath(Path("out")))
    assert [bool(job.problem) for job in found] == [True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own folder")
def test_the_cache_is_where_it_is_documented(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert user_cache() == Path("/home/ada/.cache/fagans_fast")
    monkeypatch.setenv("XDG_CACHE_HOME", "/scratch")
    assert user_cache() == Path("/scratch/fagans_fast")
    monkeypatch.setenv("FAGANS_CACHE", "/own")
    assert user_cache() == Path("/own")
