import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fagans_fast import Enhancer, _core, enhance
from fagans_fast.base.parallel import parallel_map
from tests.support.photos import grid, portrait, resized


def test_threads_sharing_one_enhancer_get_the_serial_results(enhancer):
    images = [portrait(), resized(portrait()[:, ::-1], 3), grid([portrait()] * 4, 2)]
    expected = [enhancer(image) for image in images]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(enhancer, images * 6))
    assert all(map(np.array_equal, results, expected * 6))


def test_the_count_of_threads_does_not_change_the_result(enhancer):
    image = grid([resized(portrait(), 0.5)] * 16, 4)
    assert abs(Enhancer(threads=1)(image).astype(int) - enhancer(image)).max() <= 1


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
@pytest.mark.parametrize("count", [0, 1, 7])
def test_parallel_map_keeps_the_order(threads, count):
    assert parallel_map(str, range(count), threads) == list(map(str, range(count)))


def test_the_renderer_releases_the_gil():
    """Python's switch interval is so long here that only a release lets the other thread count."""
    image, grid = np.zeros((2000, 2000, 3), np.uint8), np.array([[1e-3, 0, 1], [0, 1e-3, 1]])
    edit = (grid, np.ones((2, 5, 5), "f") / 99, grid, np.ones((10, 5, 5), "f"), [1] * 4)
    ticks, stop = [], threading.Event()

    def count():
        while not stop.is_set():
            ticks.append(time.sleep(1e-4))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(10)
    counter = threading.Thread(target=count)
    counter.start()
    before = len(ticks)
    _core.render(image, image, [edit])
    during = len(ticks) - before
    stop.set()
    counter.join()
    sys.setswitchinterval(interval)
    assert during > 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_and_drop_the_parents_enhancer(retouched):
    inherited = [Enhancer()]
    inherited[0](portrait())
    enhance(portrait())

    def child():
        results = [inherited.pop()(portrait()), enhance(portrait())]
        sys.exit(not all(np.array_equal(result, retouched) for result in results))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    process.kill()
    assert process.exitcode == 0


def test_an_enhancer_and_its_plans_can_be_sent_to_a_worker(enhancer, face, retouched):
    copy, faces = pickle.loads(pickle.dumps((enhancer, [face])))
    assert np.array_equal(copy.render(portrait(), faces), retouched)


def test_a_thread_may_outlive_the_main_one():
    script = """
import threading, fagans_fast, numpy
enhancer = fagans_fast.Enhancer()
threading.Timer(0.3, lambda: print(enhancer.plan(numpy.zeros((600, 600), "u1")))).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "[]\n"
