"""The Studio, Swagger UI and the raters' page, in a real browser."""

import base64
import io
import re
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from starlette.responses import Response

from fagans_fast.cli import main
from fagans_fast.options import OPTIONS, SLIDERS, Slider
from fagans_fast.study.app import create_app
from fagans_fast.study.store import Study
from fagans_fast.web import app as web_app
from fagans_fast.web.access import Access
from fagans_fast.web.limits import Limits
from fagans_fast.web.photo_cache import CachedPhoto
from tests.support.photos import london, needs_shared, portrait, resized
from tests.support.samples import encoded, opened, shown, tagged, write_files
from tests.support.serving import (
    OPEN,
    add_photos,
    chromium,
    page_at,
    serving,
    settle,
    studio,
    worker_pool,
)

PHOTO = tagged(portrait(), "JPEG")
COUPLE = tagged(np.hstack([portrait(), portrait()[:, ::-1]]), "JPEG")
LARGE = encoded(resized(portrait(), 3), "JPEG", quality=90)
PHONE = {"width": 360, "height": 740, "is_mobile": True, "has_touch": True}
IMAGE_AS_DATA_URL = """async image => {
    await image.decode();
    const size = { width: image.naturalWidth, height: image.naturalHeight };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL();
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url():
    with studio() as client:
        yield client.base_url


@pytest.fixture
def page(browser, url):
    with page_at(browser, url) as page:
        yield page


def screenshot(page, selector="#frame"):
    return np.array(opened(page.locator(selector).screenshot()).convert("RGB")).astype(float)


def click_download(page, button):
    with page.expect_download() as download:
        page.click(button)
    expect(page.get_by_text("Saving…")).to_have_count(0)
    return download.value.suggested_filename, download.value.path().read_bytes()


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_settings_reach_the_preview_the_download_and_the_preset(page, enhancer, tmp_path):
    add_photos(page, [("two.jpg", COUPLE)])
    sliders = {"strength": 1.5, "geometry": 0.5, "skin": 0.8, "eyes": 1.3, "lips": 2.0}
    for label, value in zip(
        ["Strength", "Shape", "Skin", "Eyes", "Lips"], sliders.values(), strict=True
    ):
        page.get_by_role("slider", name=label).fill(str(round(100 * value)))
    page.click("#actual")
    settle(page)
    page.locator("#stage").evaluate("stage => stage.style.margin = 0")
    expect(page.locator("#after .part")).to_have_attribute("width", "960")
    faces = np.s_[120:380]
    before, after = shown(COUPLE)[faces], shown(enhancer(COUPLE, **sliders))[faces]
    errors = [abs(screenshot(page)[faces] - truth) for truth in (before, after)]
    (left_before, right_before), (left_after, right_after) = (
        (error[:, 130:350].mean(), error[:, 610:830].mean()) for error in errors
    )
    assert 2 * left_before < left_after
    assert 2 * right_after < right_before

    assert click_download(page, "#download") == ("two-retouched.jpg", enhancer(COUPLE, **sliders))
    page.get_by_role("switch", name="Keep metadata").uncheck()
    write_files(
        {tmp_path / "p.toml": click_download(page, "#preset")[1], tmp_path / "a.jpg": COUPLE}
    )
    assert (
        main(f"enhance {tmp_path}/a.jpg -o {tmp_path}/b.jpg --preset {tmp_path}/p.toml".split())
        == 0
    )
    stripped = enhancer(COUPLE, **sliders, strip_metadata=True)
    assert (tmp_path / "b.jpg").read_bytes() == click_download(page, "#download")[1] == stripped

    page.click("#reset")
    page.get_by_role("switch", name="Keep metadata").check()
    page.get_by_role("switch", name="Face 1").uncheck()
    settle(page)
    assert abs(screenshot(page)[faces] - before)[70:200, 660:780].mean() < 1.2
    assert click_download(page, "#download")[1] == enhancer(COUPLE, faces=[0])


def test_each_labelled_slider_gets_a_control(browser, monkeypatch):
    added = Slider("scales the teeth", float, default=0.5, minimum=0.25, label="Teeth")
    for table in (SLIDERS, OPTIONS):
        monkeypatch.setitem(table, "teeth", added)
    labelled = [slider for slider in SLIDERS.values() if slider.label]
    with studio() as client, page_at(browser, client.base_url) as page:
        expect(page.locator("#sliders label")).to_have_text([each.label for each in labelled])
        for slider in labelled:
            control = page.locator("#sliders").get_by_label(slider.label, exact=True)
            expect(control).to_have_value(f"{100 * slider.default:g}")
            expect(control).to_have_attribute("min", f"{100 * slider.minimum:g}")
            expect(control).to_have_attribute("aria-description", slider.help)


def test_dropped_files_open_or_show_an_error(page):
    name = "<img src=x onerror=alert(1)>.jpg"
    dropped = page.evaluate_handle(
        """files => {
            const dropped = new DataTransfer();
            for (const [name, data] of files)
                dropped.items.add(new File([new Uint8Array(data)], name));
            return dropped;
        }""",
        [[name, list(PHOTO[:3000])], ["blank.png", list(encoded(portrait()[:9, :9], "PNG"))]],
    )
    page.dispatch_event("#welcome", "drop", {"dataTransfer": dropped})
    expect(page.locator("#placeholder")).to_contain_text("damaged")
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#download")).to_be_disabled()
    page.click("#remove")
    expect(page.get_by_text("No face was found")).to_be_visible()
    with page.expect_request(lambda request: request.method == "DELETE"):
        page.click("#remove")
    expect(page.get_by_text("Drop photos here")).to_be_visible()


@needs_shared
def test_a_skipped_face_says_why(page):
    add_photos(page, [("side.jpg", encoded(london("021", "neutral_left_profile"), "JPEG"))])
    expect(page.get_by_role("switch", name="Skipped: turned away")).to_be_disabled()
    expect(page.locator(".face-box")).to_have_text("Turned away")


def test_the_mouse_drags_the_divider_and_the_picture(page):
    def drag(start, end):
        page.mouse.move(box["x"] + start * box["width"], 300)
        page.mouse.down()
        page.mouse.move(box["x"] + end * box["width"], 300, steps=2)
        page.mouse.up()
        settle(page)

    add_photos(page, [("a.jpg", LARGE)])
    box = page.locator("#frame").bounding_box()
    drag(0.5, 0.9)
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "90")
    page.mouse.dblclick(box["x"] + box["width"] / 2, 400)
    settle(page)
    box, first = page.locator("#frame").bounding_box(), screenshot(page)
    drag(0.5, 0.5 - 96 / box["width"])
    assert abs(screenshot(page)[50:, :500] - first[50:, 96:596]).mean() < 1


def test_it_works_by_keyboard(page):
    def tab_to(id):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == id:
                return
        pytest.fail(f"Tab never reaches {id}")

    def changes(*keys):
        before = screenshot(page)
        for key in keys:
            page.keyboard.press(key)
        settle(page)
        after = screenshot(page)
        return before.shape != after.shape or abs(after - before).mean() > 0.1

    # Playwright only intercepts file choosers a moment after the first listener is added.
    page.on("filechooser", lambda chooser: None)
    tab_to("choose")
    with page.expect_file_chooser():
        page.keyboard.press("Enter")
    add_photos(page, [("a.jpg", LARGE), ("b.jpg", PHOTO)])
    tab_to("divider")
    assert changes("Home", "ArrowRight")
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "5")
    tab_to("strength")
    assert changes("Home")
    assert changes("m")
    assert changes("z")
    page.locator("#frame").focus()
    assert changes("ArrowDown")
    page.keyboard.press("]")
    tab_to("download")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.path().read_bytes() == PHOTO


def test_a_phone_with_a_token_downloads_more_photos_than_the_cache_holds(browser, enhancer):
    photos = [tagged(resized(portrait(), 0.5 + n / 20), "JPEG") for n in range(7)]
    size = CachedPhoto(photos[-1], enhancer.plan(photos[-1]), None).size
    access, limits = Access(token="a-token-for-the-tests"), Limits(10**6, memory=round(4.5 * size))
    with (
        studio(access, limits) as client,
        page_at(browser, client.base_url.join(f"/?token={access.token}"), **PHONE) as page,
    ):
        statuses, downloads = [], []
        page.on("response", lambda response: statuses.append(response.status))
        page.on("download", lambda download: downloads.append(download))
        assert "token" not in page.url
        add_photos(page, [*(("a.jpg", photo) for photo in photos), ("big.jpg", bytes(10**6 + 1))])
        expect(page.get_by_text(re.compile("big.jpg: .* limit of 1 MB"))).to_be_visible()
        page.get_by_text("Dismiss").tap()
        page.locator("#strip button").nth(1).tap()
        settle(page)
        assert 410 in statuses
        assert fits_the_window(page)
        for selector in ("#frame", "#download", "#strength", "#lips"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=1)
        page.tap("#download-all")
        expect(page.get_by_text("Saved 7 of 8")).to_be_visible()
        while not downloads or len(downloads) < int(downloads[0].suggested_filename[-5]):
            page.wait_for_event("download")
        archives = [zipfile.ZipFile(io.BytesIO(each.path().read_bytes())) for each in downloads]
    assert len(archives) > 1
    files = [archive.read(name) for archive in archives for name in archive.namelist()]
    assert sorted(files) == sorted(map(enhancer, photos))


def behind_prefix(app, prefix):
    """Acts as a reverse proxy that strips `prefix` without telling the app."""

    async def proxy(scope, receive, send):
        path = scope["path"].removeprefix(prefix)
        target = app if scope["path"].startswith(prefix) else Response(status_code=404)
        await target(scope | {"path": path}, receive, send)

    proxy.state = app.state
    return proxy


@pytest.mark.parametrize("prefix", ["", "/behind/a/proxy"])
def test_try_it_out_retouches_an_upload_with_a_token(browser, enhancer, prefix):
    access = Access(token="a-token-for-the-tests")
    app = web_app.create_app(worker_pool(), access, Limits())
    with (
        serving(behind_prefix(app, prefix), access) as client,
        page_at(browser, client.base_url.join(f"{prefix}/?token={access.token}")) as page,
    ):
        failures = []
        page.on("response", lambda response: response.ok or failures.append(response.url))
        expect(page.locator("#sliders input").first).to_be_attached()
        policy = page.goto(f"{page.url}docs").headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
        page.get_by_text("Retouch a photo").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_placeholder("strength").fill("0.5")
        upload = {"name": "a.png", "mimeType": "image/png", "buffer": encoded(portrait(), "PNG")}
        page.set_input_files("[type=file]", upload)
        page.get_by_role("button", name="Execute").click()
        result = page.locator(".live-responses-table img").evaluate(IMAGE_AS_DATA_URL)
        pixels = shown(base64.b64decode(result.partition(",")[2]))
        assert np.array_equal(pixels[..., :3], enhancer(portrait(), 0.5))
        assert not failures


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Pairs each photo with a darker copy."""
    monkeypatch.chdir(tmp_path)
    for folder, pixels in {"secret-in": portrait(), "secret-edit": portrait() // 2}.items():
        write_files({f"{folder}/secret{n}.jpg": encoded(pixels, "JPEG") for n in range(4)})
    line = "study create secret-in -o s --folder secret-edit --raters-per-pair 1 --question"
    assert main([*line.split(), "Which is <b>darker</b>?"]) == 0
    return Study(Path("s"))


def darker_side(page, number):
    expect(page.locator("#position")).to_have_text(f"Pair {number} of 4")
    return min(["left", "right"], key=lambda side: screenshot(page, f"#{side}").mean())


def test_a_rater_answers_blind_through_a_reload_and_a_restart(browser, study):
    with ExitStack() as servers:
        url, responses = servers.enter_context(serving(create_app(study, OPEN))).base_url, []
        with page_at(browser, url) as page:
            page.on("response", lambda r: responses.append(f"{r.url} {r.headers}"))
            page.goto(str(url))
            expect(page.get_by_text("Which is <b>darker</b>?").first).to_be_visible()
            page.get_by_text("Start").press("Enter")
            page.dblclick(f"#{darker_side(page, 1)}")
            side = darker_side(page, 2)
            page.reload()
            assert darker_side(page, 2) == side
            page.keyboard.press(f"Arrow{side.title()}")
            side = darker_side(page, 3)
            left, right = (page.locator(each).inner_html() for each in ("#left", "#right"))
            assert left == right
            assert not re.search("secret|original", " ".join([page.content(), *responses]))
            servers.close()
            page.click(f"#{side}")
            expect(page.get_by_text("cannot be reached")).to_be_visible()
            servers.enter_context(serving(create_app(Study(study.folder), OPEN), port=url.port))
            page.get_by_text("Try again").click()
            page.click(f"#{darker_side(page, 4)}")
            expect(page.get_by_text("Your 4 answers are saved")).to_be_visible()
            page.goto(f"{url}?rater=late")
            page.get_by_text("Start").click()
            expect(page.get_by_text("needs no more answers")).to_be_visible()
    assert [getattr(answer, answer.choice) for answer in study.answers()] == ["secret-edit"] * 4


def test_a_phone_shows_both_pictures_whole_and_at_one_size(browser, study):
    with (
        serving(create_app(study, OPEN)) as client,
        page_at(browser, client.base_url.join("/?rater=P7"), **PHONE) as page,
    ):
        page.get_by_text("Start").tap()
        side = darker_side(page, 1)
        assert fits_the_window(page)
        assert screenshot(page, "#left").shape == screenshot(page, "#right").shape
        for each in ("#left", "#right"):
            expect(page.locator(each)).to_be_in_viewport(ratio=1)
        page.tap(f"#{side}")
        darker_side(page, 2)
    (answer,) = study.answers()
    assert (answer.rater, getattr(answer, answer.choice)) == ("P7", "secret-edit")
