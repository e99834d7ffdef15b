"""An answer counts only for a pair that was on the screen long enough to be seen."""

import pytest
from playwright.sync_api import expect

from fagans_fast.study.app import create_app
from fagans_fast.study.store import picture_path
from tests.support.photos import portrait
from tests.support.raters import design, new_study
from tests.support.samples import encoded
from tests.support.serving import OPEN, chromium, page_at, serving

SHOWN = "#pair:not(.waiting)"
# The page's clock stands still unless a test moves it, so a busy machine changes nothing.
# Input events carry the system's time, so they are moved to that clock too.
CLOCK = """Object.defineProperty(Event.prototype, "timeStamp", {get: () => performance.now()})"""
HIDE = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""
PRESSES = {
    "tap": lambda page: page.touchscreen.tap(*left_centre(page)),
    "click": lambda page: page.mouse.click(*left_centre(page)),
    "key": lambda page: page.keyboard.press("ArrowLeft"),
}


def left_centre(page):
    box = page.locator("#left").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Rater:
    def __init__(self, page, study):
        self.page, self.study = page, study

    def next_pair(self):
        """Advances the clock until the next pair has just been drawn."""
        for _ in range(3000):
            self.page.clock.run_for(20)
            if self.page.locator(SHOWN).is_visible():
                return
            self.page.wait_for_timeout(10)
        pytest.fail("no pair came")

    def after(self, milliseconds, press):
        """Waits, presses, and returns whether the page accepted the press as an answer."""
        self.page.clock.run_for(milliseconds)
        press(self.page)
        return not self.page.locator(SHOWN).is_visible()

    def times(self):
        self.next_pair()
        return [answer.milliseconds for answer in self.study.answers()]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def rater(browser, tmp_path):
    """A rater who has viewed the first pair for a second."""
    study = new_study(tmp_path, design(("a",)), 5)
    for pair in range(5):
        for side in (True, False):
            picture_path(tmp_path, pair, side).write_bytes(encoded(portrait()[:60, :120], "JPEG"))
    with (
        serving(create_app(study, OPEN)) as client,
        page_at(browser, client.base_url, has_touch=True) as page,
    ):
        page.clock.install(time=0)
        page.clock.pause_at(60)
        page.evaluate(CLOCK)
        page.click("#start")
        (rater := Rater(page, study)).next_pair()
        page.clock.run_for(1000)
        yield rater


def test_a_double_press_is_ignored_but_a_quick_answer_counts(rater):
    for first, second in [("tap", "tap"), ("key", "tap"), ("click", "key")]:
        assert rater.after(350, PRESSES[first])
        rater.next_pair()
        assert not rater.after(100, PRESSES[second])
    assert rater.after(350, PRESSES["key"])
    assert rater.times()[1:] == pytest.approx([450] * 3, abs=40)


@pytest.mark.parametrize("held", ["ArrowLeft", "Enter", " ", "mouse"])
def test_a_press_that_began_before_the_pair_appeared_is_ignored(rater, held):
    page = rater.page
    page.focus("#left")
    page.mouse.move(*left_centre(page))
    assert rater.after(0, PRESSES["key"])
    page.mouse.down() if held == "mouse" else page.keyboard.down(held)
    rater.next_pair()

    def release(page):
        if held == "mouse":
            return page.mouse.up()
        page.keyboard.down(held)  # Auto-repeat.
        page.keyboard.up(held)

    assert not rater.after(1000, release)
    assert rater.after(0, lambda page: page.keyboard.press("Enter"))
    assert len(rater.times()) == 2


def test_the_wait_for_a_slow_picture_does_not_count(rater):
    held = []
    rater.page.route("**/pair?*", lambda route: held.append(route), times=1)
    assert rater.after(0, PRESSES["tap"])
    while not held:
        rater.page.wait_for_timeout(10)
    rater.after(3000, PRESSES["tap"])
    held[0].continue_()
    rater.next_pair()
    assert not rater.after(100, PRESSES["tap"])
    assert len(rater.study.answers()) == 1


def test_time_in_a_hidden_tab_does_not_count(rater):
    assert rater.after(0, PRESSES["key"])
    rater.page.evaluate(HIDE, True)
    rater.next_pair()
    assert not rater.after(5000, PRESSES["key"])
    rater.page.evaluate(HIDE, False)
    assert not rater.after(100, PRESSES["key"])
    assert rater.after(400, PRESSES["key"])
    assert rater.times()[1] == pytest.approx(500, abs=40)


def test_an_answer_that_is_sent_again_does_not_go_to_the_next_pair(rater):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    rater.page.route("**/answer", lose_the_reply, times=1)
    assert rater.after(0, PRESSES["key"])
    rater.page.get_by_text("Try again").dblclick()
    assert len(rater.times()) == 1
    rater.page.clock.run_for(500)
    expect(rater.page.locator("#position")).to_contain_text("Pair 2 of")
