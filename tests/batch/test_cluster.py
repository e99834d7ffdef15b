"""`--ray` on a real cluster of two nodes, and a real S3 server. Both stay on this machine."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import boto3
import psutil
import pytest
from moto.server import ThreadedMotoServer

from fagans_fast import enhance
from fagans_fast.batch.object_store import ObjectPath
from tests.support.photos import portrait
from tests.support.samples import FAGANS, encoded, read_files, write_files

FACE = encoded(portrait(), "JPEG", quality=90)
LOCAL_ONLY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes Ray use the loopback address.
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "no_proxy": "127.0.0.1",
}


@pytest.fixture(scope="module", autouse=True)
def local_only(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))  # Ray keeps a token there.
        for name, value in LOCAL_ONLY.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cluster(local_only):
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    with pytest.MonkeyPatch.context() as patch:
        # Even without a dashboard, that process would query the cloud metadata address.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        node = {
            "num_cpus": 1,
            "num_gpus": 0,
            "object_store_memory": 2**27,
            "node_ip_address": "127.0.0.1",
        }
        quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 1000}
        cluster = Cluster(True, head_node_args=node | {"_system_config": quick})
        cluster.add_node(**node)
        yield cluster
        cluster.shutdown()


@pytest.fixture(scope="module")
def store(local_only):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"127.0.0.1:{server.get_host_and_port()[1]}"
    client = boto3.client("s3", endpoint_url=f"http://{endpoint}", region_name="us-east-1")
    client.create_bucket(Bucket="photos")
    yield client, f"?endpoint_override={endpoint}&scheme=http&region=us-east-1"
    server.stop()


def start(*arguments):
    return subprocess.Popen([FAGANS, "enhance", "--json", *arguments], stdout=subprocess.PIPE)


def finish(process):
    try:
        printed, _ = process.communicate(timeout=180)
    finally:
        process.kill()
    return [json.loads(line) for line in printed.splitlines()]


def busy_workers(node):
    """The workers that have loaded the model, and so have been given files."""
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    busy = []
    for child in raylet.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            busy += [child] * any("onnxruntime" in part.path for part in child.memory_maps())
    return busy


def test_workers_read_and_write_an_object_store(cluster, store):
    client, query = store
    for key, data in {"in/a.jpg": FACE, "in/照片 é/b.jpg": FACE, "in/cut.jpg": FACE[:999]}.items():
        client.put_object(Bucket="photos", Key=key, Body=data)
    arguments = (
        f"s3://testing:testing@photos/in{query}",
        "-o",
        f"s3://photos/out{query}",
        "--report",
    )
    lines = finish(process := start(*arguments, "--ray", cluster.address))
    assert process.returncode == 1
    assert {line["input"]: line["status"] for line in lines} == {
        "s3://photos/in/a.jpg": "retouched",
        "s3://photos/in/cut.jpg": "failed",
        "s3://photos/in/照片 é/b.jpg": "retouched",
    }
    for key in ("out/a.jpg", "out/照片 é/b.jpg"):
        assert client.get_object(Bucket="photos", Key=key)["Body"].read() == enhance(FACE)
    assert (
        client.get_object(Bucket="photos", Key="out/fagans-report.html")["Body"]
        .read()
        .count(b"<img")
        == 2
    )
    again = [line["status"] for line in finish(start(*arguments))]
    assert again == ["already finished", "failed", "already finished"]


def test_only_one_of_several_writers_to_a_store_creates_the_file(store):
    client, query = store

    def create(name, content):
        with suppress(FileExistsError):
            (ObjectPath.from_uri(f"s3://photos/race{query}") / name).create([content])
            return content

    for name in ("a.jpg", "b.jpg", "c.jpg"):
        with ThreadPoolExecutor(4) as pool:
            (winner,) = filter(None, pool.map(create, [name] * 4, [b"1", b"2", b"3", b"4"]))
        assert client.get_object(Bucket="photos", Key=f"race/{name}")["Body"].read() == winner
    left = client.list_objects_v2(Bucket="photos", Prefix="race/.fagans/")["Contents"]
    assert [entry["Key"] for entry in left] == ["race/.fagans/claims/"]


def test_every_file_is_reported_once_when_a_worker_and_then_its_node_are_killed(cluster):
    names = [f"{n % 3}/{n}.jpg" for n in range(400)]
    write_files({f"shoot/{name}": FACE for name in names})
    (node,) = cluster.worker_nodes
    process = start("shoot", "-o", "out", "--ray", cluster.address)

    def wait_until(condition):
        while not condition():
            assert process.poll() is None
            time.sleep(0.02)

    def done():
        return len(list(Path("out").glob("*/*.jpg")))

    wait_until(lambda: done() > 20 and busy_workers(node))
    busy_workers(node)[0].kill()
    wait_until(lambda: done() > 120)
    cluster.remove_node(node, allow_graceful=False)
    assert done() < len(names)

    lines = finish(process)
    assert process.returncode == 0
    assert sorted(line["input"] for line in lines) == sorted(
        str(Path.cwd() / "shoot" / n) for n in names
    )
    assert {line["status"] for line in lines} == {"retouched"}
    assert read_files("out") == dict.fromkeys(names, enhance(FACE))


def test_without_the_extra_it_says_what_to_install():
    write_files({"a.jpg": FACE})
    script = "import sys; sys.modules['ray'] = None; from fagans_fast.cli import main; main()"
    command = [sys.executable, "-c", script, "enhance", "a.jpg", "-o", "b.jpg", "--ray", "auto"]
    assert (
        "pip install '.[cluster]'" in subprocess.run(command, capture_output=True, text=True).stderr
    )
