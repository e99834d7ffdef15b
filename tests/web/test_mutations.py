"""Mutated requests succeed or get a 4xx with a message, never a 5xx."""

import json
import random
from urllib.parse import quote

from fagans_fast.web import schemas
from fagans_fast.web.studio import PartView, WholeView
from tests.support.footage import small
from tests.support.mutations import mutated
from tests.support.samples import encoded
from tests.support.serving import studio

VALUES = [
    *("", " ", "0", "1", "-1", "0.5", "2", "24", "200", "8192", "1e-320", "1e9", "1e308", "1e999"),
    *("nan", "inf", "9" * 30, "9" * 5000, "0,0", "0,", ",", "0-3", "²", "٣", "\0", "true", "[]"),
    *("fast", "png", "heic", "tiff"),
]
REQUIRED = {"side": 100, "left": 0, "top": 0, "width": 50, "height": 50}
OPTIONS = {
    "/api/enhance": schemas.EnhanceOptions,
    "/api/faces": schemas.FaceOptions,
    "{photo}/whole": WholeView,
    "{photo}/part": PartView,
    "{photo}/file": schemas.DownloadOptions,
    "/studio/preset": schemas.DownloadOptions,
}
HEADERS = {
    "Host": b"[::1]:80",
    "Origin": b"http://localhost",
    "Cookie": b'a="b"; c=d',
    "Range": b"bytes=0-10,20-",
    "If-Modified-Since": b"Sat, 02 Jan 2021 16:00:00 GMT",
}


def send_mutated(client, photo, key, rng):
    draw = rng.random()
    if draw < 0.15:
        name = rng.choice([*HEADERS])
        value = bytes(byte for byte in mutated(HEADERS[name], rng) if byte > 32) or b"a"
        path = quote(mutated(b"base.css", rng)) if rng.random() < 0.3 else "base.css"
        return client.get(f"/common/{path}", headers={name: value})
    if draw < 0.3:
        entry = {"name": rng.choice([*VALUES, "\ud800"]), "options": {"skin": 0.5}}
        path, body = rng.choice([("archive", {key: entry}), ("held", [key])])
        content = json.dumps(body).encode()
        content = mutated(content, rng) if rng.random() < 0.7 else content
        headers = {"Content-Type": "application/json"}
        return client.post(f"/studio/{path}", content=content, headers=headers)
    path, options = rng.choice([*OPTIONS.items()])
    names = [*options.model_fields]
    params = {name: REQUIRED[name] for name in names if name in REQUIRED}
    params |= {name: rng.choice(VALUES) for name in rng.sample(names, rng.randint(1, 2))}
    query = "&".join(f"{name}={quote(str(value))}" for name, value in params.items())
    if draw < 0.4:
        query = quote(mutated(query.encode(), rng), "%&=")
    url = f"{path.format(photo=f'/studio/photos/{key}')}?{query}"
    return client.post(url, content=photo) if "/api/" in path else client.get(url)


def check(seeds):
    photo, statuses = encoded(small(), "JPEG"), set()
    with studio() as client:
        key = client.post("/studio/photos", content=photo).json()["key"]
        for seed in seeds:
            response = send_mutated(client, photo, key, random.Random(seed))
            assert response.status_code < 500, (seed, response.url)
            assert response.status_code != 422 or response.json()["detail"]
            statuses.add(response.status_code)
    return statuses


def test_mutated_requests_are_answered_or_refused():
    assert check(range(200)) >= {200, 403, 422}
