"""Photos, streams and translation agree on who is skipped or reduced, and why."""

import numpy as np
import pytest

from fagans_fast import Reason
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.retouch import policy
from fagans_fast.retouch.appearance import AppearanceBranch
from fagans_fast.translation import Translator
from tests.support.photos import portrait, resized

CASES = {
    "whole": (lambda: portrait(), {}, None),
    "too small": (lambda: resized(portrait(), 0.5), {"min_face": 150}, Reason.TOO_SMALL),
    "not chosen": (lambda: portrait(), {"faces": []}, Reason.NOT_CHOSEN),
    "cut off": (lambda: portrait()[:283], {}, Reason.CUT_OFF),
}


@pytest.mark.parametrize("case", CASES)
def test_all_three_give_the_same_reason(enhancer, case, monkeypatch):
    make, options, reason = CASES[case]
    stream = enhancer.stream(quality="best", **options)
    stream(make(), 0)
    (in_photo,), (in_stream,) = enhancer.plan(make(), **options), stream.faces
    monkeypatch.setattr(AppearanceBranch, "__call__", None)  # Translation computes no gain.
    (translated,) = Translator("lipstick").plan(make(), **options)
    assert (in_photo.skipped or in_photo.reduced) == translated.skipped == reason
    assert (in_stream.skipped, in_stream.reduced) == (in_photo.skipped, in_photo.reduced)


@pytest.mark.parametrize(("limit", "resolution"), [(2, 2), (1, 1)])
def test_a_crowd_goes_without_the_finer_gain_in_streams_too(
    enhancer, monkeypatch, limit, resolution
):
    monkeypatch.setattr(policy, "FINE_SIZE", 100)
    monkeypatch.setattr(policy, "FINE_FACES", limit)
    pair, stream = np.hstack([portrait()] * 2), enhancer.stream(quality="best")
    stream(pair, 0)
    edits = [face.edit for face in (*enhancer.plan(pair), *stream.faces)]
    scales = [np.hypot(*edit.to_gain[0, :2]) / np.hypot(*edit.to_crop[0, :2]) for edit in edits]
    assert scales == pytest.approx([resolution] * 4)


def test_a_streams_face_near_the_size_limit_does_not_blink():
    (found,) = FaceFinder()(Photo(portrait()))
    just_above, far_above = 1.05 * found.size, 1.2 * found.size
    assert policy.allowance(found, just_above) == (0, Reason.TOO_SMALL)
    assert policy.allowance(found, just_above, was_retouched=True) == (1, None)
    assert policy.allowance(found, far_above, was_retouched=True) == (0, Reason.TOO_SMALL)
