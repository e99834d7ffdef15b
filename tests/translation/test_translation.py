"""`fagans translate`, and the translator behind it."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fagans_fast import Enhancer, Reason, load_edits, save_edits
from fagans_fast.attributes import NAMES, AttributeReader
from fagans_fast.cli import main
from fagans_fast.faces import anatomy
from fagans_fast.translation import TARGETS, Translator
from fagans_fast.translation.translator import SLACK, min_alpha_patch
from tests.support.measures import (
    carried,
    cheek,
    difference,
    fine_contrast,
    mean_lab,
    outline_mask,
    skin_mask,
)
from tests.support.photos import london, needs_shared, portrait, resized, with_grain
from tests.support.samples import encoded, opened, read_files, shown, tagged, write_files

translator = cache(Translator)
every_edit = pytest.mark.parametrize("to", TARGETS)
pictures = arrays(np.float32, (3, 2, 2), elements=st.floats(0, 1, width=32))


@given(pictures, pictures)
def test_a_patch_turns_one_picture_into_the_other(before, after):
    patch = min_alpha_patch(before, after)
    assert 0 <= patch.min() <= patch.max() <= 1
    assert abs(before + patch[3] * (patch[:3] - before) - after).max() <= SLACK + 1e-5
    assert not min_alpha_patch(before, before)[3].any()


@every_edit
def test_only_the_face_changes(to, face):
    changed = difference(translator(to)(portrait()), portrait()).max(2)
    left, top, right, bottom = face.box
    assert changed[top:bottom, left:right].max() > 10
    room = round(face.size / 4)
    changed[top - room : bottom + room, left - room : right + room] = 0
    assert not changed.any()
    assert np.array_equal(translator(to)(portrait(), 0), portrait())


def test_lipstick_reddens_the_lips_and_nothing_else(face):
    after = translator("lipstick")(portrait())
    lips, mouth = (outline_mask(face, o, after.shape) > 0 for o in (anatomy.LIPS, anatomy.MOUTH))
    assert (mean_lab(after, lips & ~mouth) - mean_lab(portrait(), lips & ~mouth))[1] > 4
    assert not difference(after, portrait())[skin_mask(face, after.shape)].any()


def test_a_big_nose_is_wider():
    (face,) = translator("big-nose").plan(portrait())
    wings = face.landmarks[list(anatomy.FEATURES["nose width"]), :2]
    before, after = (np.linalg.norm(np.subtract(*p)) for p in (wings, carried(face.edit, wings)))
    assert 1.05 < after / before < 1.35


@every_edit
def test_the_grain_of_a_large_photo_survives(to):
    image = with_grain(resized(portrait()[80:400, 80:400], 4), 5)
    (face,) = translator(to).plan(image)
    after = translator(to).render(image, [face])
    old, new = (fine_contrast(picture[cheek(face, 30)]).std() for picture in (image, after))
    assert 0.7 < new / old < 1.3


@needs_shared
@every_edit
def test_skin_keeps_its_tone_from_light_to_dark(to):
    for person in ("001", "025", "037", "043"):
        image = resized(london(person), 0.4)
        (face,) = translator(to).plan(image)
        skin, after = skin_mask(face, image.shape), translator(to).render(image, [face])
        assert np.linalg.norm(mean_lab(after, skin) - mean_lab(image, skin)) < 3


@needs_shared
@every_edit
def test_a_classifier_that_did_not_train_it_sees_the_change(to):
    reader, (name, adds) = AttributeReader(), TARGETS[to]
    shifts = []
    for person in (
        ("005", "021", "037", "043") if to == "feminine" else ("001", "003", "007", "025")
    ):
        image = resized(london(person), 0.4)
        before, after = (reader(picture)[0] for picture in (image, translator(to)(image)))
        probabilities = np.array(
            [face.probabilities[NAMES.index(name)] for face in (before, after)]
        )
        shifts.append(
            np.diff(np.log((probabilities + 1e-6) / (1 - probabilities + 1e-6)))
            * (1 if adds else -1)
        )
    assert np.min(shifts) > 0
    assert np.mean(shifts) > 1.5


def test_faces_can_be_chosen_and_small_ones_are_skipped():
    pair = np.hstack([portrait(), portrait()])
    after = translator("older")(pair, faces=[1])
    assert np.array_equal(after[:, :480], portrait())
    assert not np.array_equal(after[:, 480:], portrait())
    (small,) = translator("older").plan(resized(portrait(), 0.12))
    assert (small.edit, small.skipped) == (None, Reason.TOO_SMALL)


def test_a_translation_survives_saving_and_pickling(tmp_path):
    older = translator("older")
    save_edits(older.plan(portrait()), tmp_path / "edits.npz")
    again = older.render(portrait(), load_edits(tmp_path / "edits.npz"))
    assert difference(again, older(portrait())).max() <= 1
    assert np.array_equal(pickle.loads(pickle.dumps(older))(portrait()), older(portrait()))


def test_an_unknown_edit_is_refused():
    with pytest.raises(ValueError, match="to must be one of 'heavy-makeup'"):
        Translator("younger")


def test_it_has_the_methods_of_an_enhancer_except_stream():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(Enhancer) - public(Translator) == {"stream"}
    older = translator("older")
    assert (older.device, older.model.commercial_use) == ("cpu", False)
    expected = older(portrait(), strength=0.7)
    assert not np.array_equal(expected, older(portrait()))
    (faces,) = older.plan_batch([portrait()])
    assert np.array_equal(older.render(portrait(), faces, strength=0.7), expected)
    assert np.array_equal(older.enhance_batch([portrait()], 0.7)[0], expected)
    assert np.array_equal(shown(older(encoded(portrait(), "PNG"), 0.7)), expected)
    everything = np.ones(expected.shape[:2], bool)
    assert np.array_equal(older(portrait(), keep=everything), portrait())


def test_the_command_writes_beside_the_photo_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    original = tagged(portrait(), "PNG")
    write_files({"é.png": original})
    assert main(["translate", "é.png", "--to", "lipstick"]) == 0
    written = Path("é-lipstick.png").read_bytes()
    assert difference(shown(written), translator("lipstick")(portrait())).max() <= 1
    assert opened(written).info["icc_profile"] == opened(original).info["icc_profile"]
    assert main(["translate", "é.png", "--to", "lipstick", "--strength", "0.5"]) == 1
    assert main(["translate", "é.png", "--to", "older", "-o", "é.png"]) == 1
    assert main(["translate", ".", "--to", "older"]) == 1
    assert read_files(tmp_path) == {"é.png": original, "é-lipstick.png": written}
    errors = capsys.readouterr().err
    assert all(part in errors for part in ("exists", "is the photo itself", "output folder"))


def test_a_folder_is_processed_again_for_another_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files({"in/a.png": encoded(portrait(), "PNG")})
    for to in ("older", "big-nose"):
        assert main(["translate", "in", "--to", to, "-o", "out", "--overwrite"]) == 0
        assert np.array_equal(shown(Path("out/a.png").read_bytes()), translator(to)(portrait()))
