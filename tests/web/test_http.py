"""The HTTP API, over a real socket."""

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from fagans_fast.options import OPTIONS, SLIDERS, ChoiceOptions, declared
from tests.support.photos import portrait, resized
from tests.support.samples import FORMATS, encoded, opened, segment, tagged
from tests.support.serving import TIMEOUT, client_of, command, studio

PHOTO = tagged(portrait(), "JPEG")
COUPLE = encoded(np.hstack([portrait(), portrait()[:, ::-1]]), "JPEG", quality=90)


@pytest.fixture(scope="module")
def client():
    with studio() as client:
        yield client


@pytest.mark.parametrize("format", FORMATS)
def test_the_response_equals_the_librarys_output(client, enhancer, format):
    photo = tagged(resized(portrait(), 0.4), format)
    response = client.post("/api/enhance", content=photo)
    assert response.content == enhancer(photo) != photo
    assert response.headers["content-type"] == f"image/{format.lower().replace('heif', 'heic')}"
    assert response.headers["fagans-faces"] == response.headers["fagans-retouched"] == "1"


@pytest.mark.parametrize(
    "options",
    [
        {"strength": 0.5, "geometry": 2, "appearance": 0.9, "skin": 0.2, "eyes": 1.5, "lips": 0},
        {"quality": "fast", "strip_metadata": True},
        {"min_face": 300},
    ],
)
def test_options_match_the_python_api(client, enhancer, options):
    response = client.post("/api/enhance", content=PHOTO, params=options)
    assert response.content == enhancer(PHOTO, **options) != enhancer(PHOTO)


@pytest.mark.lower_bounds
def test_faces_are_chosen_and_formats_converted(client, enhancer):
    response = client.post("/api/enhance?faces=1", content=COUPLE)
    assert response.content == enhancer(COUPLE, faces=[1])
    assert (response.headers["fagans-faces"], response.headers["fagans-retouched"]) == ("2", "1")
    signed = PHOTO[:2] + segment(0xEB, b"JP\0\0") + PHOTO[2:]
    response = client.post("/api/enhance?format=png", content=signed)
    assert (opened(response.content).format, response.headers["content-type"]) == (
        "PNG",
        "image/png",
    )
    assert "Content Credentials" in json.loads(response.headers["fagans-notes"])[0]


def test_a_photo_without_a_face_is_returned_unchanged(client):
    blank = encoded(np.zeros((64, 64, 3), np.uint8), "PNG")
    response = client.post("/api/enhance", content=blank)
    assert (response.content, response.headers["fagans-faces"]) == (blank, "0")


def test_faces_are_described(client, enhancer):
    found = client.post("/api/faces?landmarks=true", content=COUPLE).json()
    assert (found["width"], found["height"]) == (960, 512)
    for described, face in zip(found["faces"], enhancer.plan(COUPLE), strict=True):
        assert (described["index"], tuple(described["box"]), described["skipped"]) == (
            face.index,
            face.box,
            None,
        )
        assert described["pose"]["yaw"] == pytest.approx(face.pose.yaw, abs=0.06)
        np.testing.assert_allclose(described["landmarks"], face.landmarks, atol=0.006)
    (small,) = client.post("/api/faces?min_face=300", content=PHOTO).json()["faces"]
    assert (small["skipped"], small["landmarks"]) == ("too small", None)


BAD = {
    "empty": ("", b"", 415),
    "not an image": ("", b"<html>", 415),
    "GIF": ("", encoded(portrait(), "GIF"), 422),
    "damaged": ("", PHOTO[:5000], 422),
    "20 megapixels": ("", encoded(np.zeros((5000, 5000), bool), "PNG"), 422),
    "transparency": ("format=jpeg", encoded(np.zeros((8, 8, 4), np.uint8), "PNG"), 422),
    "strenght: there is no such option": ("strenght=1", PHOTO, 422),
    "strength: ": ("strength=-1", PHOTO, 422),
    "finite": ("skin=inf", PHOTO, 422),
    "such as 0,2": ("faces=left", PHOTO, 422),
    "names face 3": ("faces=3", PHOTO, 422),
    "'best' or 'fast'": ("quality=good", PHOTO, 422),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_gets_a_status_and_a_message(client, cause):
    query, data, status = BAD[cause]
    response = client.post(f"/api/enhance?{query}", content=data)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_multipart_form_is_rejected_with_a_hint(client):
    response = client.post("/api/enhance", files={"file": PHOTO})
    assert response.status_code == 415
    assert "--data-binary" in response.json()["detail"]


def test_sixteen_clients_each_get_their_own_photo(client, enhancer):
    photos = [encoded(resized(portrait(), 0.3 + n / 50), "JPEG") for n in range(16)]
    with ThreadPoolExecutor(len(photos)) as pool:
        responses = pool.map(lambda photo: client.post("/api/enhance", content=photo), photos)
        assert [response.content for response in responses] == [*map(enhancer, photos)]


def test_openapi_lists_only_the_public_routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert list(paths) == ["/api/enhance", "/api/faces", "/api/about"]
    assert {"200", "413", "415", "422", "503"} <= paths["/api/enhance"]["post"]["responses"].keys()


def test_openapi_has_the_declared_defaults_ranges_and_help(client):
    parameters = client.get("/openapi.json").json()["paths"]["/api/enhance"]["post"]["parameters"]
    schemas = {parameter["name"]: parameter["schema"] for parameter in parameters}
    assert schemas.keys() == {*SLIDERS, *declared(ChoiceOptions), "strip_metadata", "format"}
    for name in schemas.keys() - {"format"}:
        option, schema = OPTIONS[name], schemas[name]
        assert schema["description"].startswith(option.help)
        assert schema.get("default") == option.default
        assert schema.get("anyOf", [schema])[0].get("minimum") == option.minimum
        assert tuple(schema.get("enum", ())) == option.choices


@pytest.mark.skipif(sys.platform != "linux", reason="counts a process's writes")
def test_the_command_serves_on_loopback_and_writes_no_upload():
    large, token = PHOTO + bytes(5_000_000), "a-token-for-the-tests"
    settings = {"FAGANS_TOKEN": token, "PYTHONDONTWRITEBYTECODE": "1"}
    with command("serve", "--model=classic", **settings) as (process, link):
        server = psutil.Process(process.pid)
        assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
        with client_of(link.partition("?")[0]) as client:
            assert client.get(link, follow_redirects=True).is_success
            assert client.get("/api/about").json()["model"] == "classic"
            assert client.get("/openapi.json").json()["security"] == [{"token": []}]
            # This counts write() calls, which files use. Sockets use send().
            before = server.io_counters().write_chars
            assert client.post("/api/enhance", content=large).is_success
            key = client.post("/studio/photos", content=large).json()["key"]
            entries = {key: {"name": "a.jpg", "options": {}}}
            assert client.post("/studio/archive", json=entries).is_success
            assert client.post("/api/enhance", files={"file": large}).status_code == 415
            assert server.io_counters().write_chars - before < 1000
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=TIMEOUT)[1]
