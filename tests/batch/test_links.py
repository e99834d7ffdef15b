"""Symbolic links in a folder."""

import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fagans_fast.batch.jobs import find_jobs
from fagans_fast.batch.storage import LocalPath
from tests.support.samples import encoded, read_files, write_files

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FLAT = encoded(Image.new("RGB", (64, 64), "grey"), "PNG")


def make_albums(root, count, links):
    write_files({root / f"{n}/{n}.png": FLAT for n in range(count)})
    for parent, target in links:
        (root / f"{parent}/to {target}").symlink_to(f"../{target}")


@pytest.mark.parametrize("inputs", ["all", "all/0", "all/0 all/1 all/2 all/3 all/4"])
def test_albums_that_link_to_each_other_give_each_photo_once(enhance_json, inputs):
    make_albums(Path("all"), 5, permutations(range(5), 2))
    enhance_json(f"{inputs} -o out")
    assert sorted(Path(name).name for name in read_files("out")) == [f"{n}.png" for n in range(5)]


def test_a_link_loop_does_not_stop_the_other_files(enhance_json):
    write_files({"shoot/a.png": FLAT, "shoot/z.png": FLAT, "beside/b.png": FLAT})
    for link, target in {"self": "self", "ping": "pong", "pong": "ping", "up": ".."}.items():
        Path("shoot", link).symlink_to(target)
    assert list(enhance_json("shoot -o out")) == ["shoot/a.png", "shoot/z.png"]
    Path("shoot/b.png").symlink_to("b.png")
    assert "symbolic links" in enhance_json("shoot -o out", exit=1)["shoot/b.png"]["error"]


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7))))
def test_each_photo_is_listed_under_its_own_name_and_at_most_once_per_link(links):
    with tempfile.TemporaryDirectory() as folder:
        make_albums(Path(folder), 8, links)
        jobs = find_jobs([LocalPath(Path(folder))], LocalPath(Path("out")))
    assert {f"{n}/{n}.png" for n in range(8)} <= {job.name for job in jobs}
    assert not any(job.problem for job in jobs)
    times = Counter(job.source.name for job in jobs)
    assert all(times[f"{n}.png"] <= 1 + sum(target == n for _, target in links) for n in range(8))
