"""No unretouched picture remains embedded in a retouched video or animation."""

import base64
import gzip
import struct
from fractions import Fraction
from pathlib import Path

import av
import pytest
from av.stream import Disposition
from PIL import Image

from tests.support.footage import decode_frames, small, swaying, write_video
from tests.support.samples import encoded, fagans

JPEG = encoded(small()[::4, ::4], "JPEG")
BASE64 = base64.b64encode(JPEG)
FONT = b"OTTO\0\1" + bytes(range(256))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("option", ["", "--strip-metadata"])
def test_an_attachment_stays_only_if_it_is_known_to_be_no_picture(option, capsys):
    face = small()[::4, ::4]
    pictures = {
        ("cover.webp", "image/webp"): encoded(face, "WEBP"),
        ("cover.avif", "image/avif"): encoded(face, "AVIF"),
        ("cover.bin", "application/octet-stream"): JPEG,
        ("false.ttf", "font/ttf"): encoded(face, "PNG"),
        ("padded.otf", "font/otf"): FONT + encoded(face, "GIF"),
        ("cover.tga", "application/x-targa"): encoded(face, "TGA"),
        ("cover.gz", "application/gzip"): gzip.compress(face.tobytes()),
        ("page.html", "text/html"): b'<img src="data:image/jpeg;base64,%b">' % BASE64,
        ("cover.pgm", "text/plain"): b"P2 60 64 255 " + b" ".join(b"%d" % v for v in face.flat),
    }
    others = {
        ("a.otf", "application/octet-stream"): FONT[:-1] + b"!",
        ("notes.txt", "text/plain"): "Tourné à Lyon\n".encode(),
    }

    def attach(container):
        for about, content in (pictures | others).items():
            container.add_attachment(*about, content)

    write_video("a.mkv", swaying(2), prepare=attach)
    assert fagans(f"a.mkv -o b.mkv {option}") == 0
    output, printed = Path("b.mkv").read_bytes(), "".join(capsys.readouterr())
    assert {about for about, data in (pictures | others).items() if data in output} == set(others)
    assert "'cover.bin'" in printed


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_a_picture_in_a_tag_is_left_out(suffix):
    tags = {"description": BASE64.decode(), "title": "Mine"}

    def tag(container):
        container.metadata.update(tags)
        container.streams.video[0].metadata["cover"] = JPEG.hex()
        chapter = {"id": 1, "start": 0, "end": 1, "time_base": Fraction(1, 30)}
        container.set_chapters([chapter | {"metadata": {"title": "One", "art": BASE64.decode()}}])

    write_video(f"a.{suffix}", swaying(2), prepare=tag)
    assert BASE64 in Path(f"a.{suffix}").read_bytes()
    assert fagans(f"a.{suffix} -o b.{suffix}") == 0
    output = Path(f"b.{suffix}").read_bytes()
    found = [part in output for part in (BASE64, JPEG.hex().encode(), b"Mine", b"One")]
    assert found == [False, False, True, True]


@pytest.mark.parametrize("held_as", ["cover", "first track", "data"])
def test_an_mp4s_cover_and_thumbnails_are_left_out(held_as):
    write_video("plain.mp4", swaying(3))
    with av.open("plain.mp4") as plain, av.open("a.mp4", "w") as both:
        if held_as == "data":
            extra = both.add_data_stream("bin_data")
        else:
            extra = both.add_stream("mjpeg", 30, width=60, height=64, pix_fmt="yuvj420p")
            extra.disposition = Disposition.attached_pic * (held_as == "cover")
        extra.time_base = Fraction(1, 30)
        video = both.add_stream_from_template(plain.streams.video[0])
        picture = av.Packet(JPEG)
        picture.stream, picture.time_base = extra, extra.time_base
        picture.pts, picture.dts, picture.duration = 0, 0, 3
        both.mux(picture)
        for packet in [*plain.demux()][:-1]:
            packet.stream = video
            both.mux(packet)
    assert JPEG in Path("a.mp4").read_bytes()
    assert fagans("a.mp4 -o b.mp4") == 0
    assert JPEG not in Path("b.mp4").read_bytes()
    assert [frame.width for frame in decode_frames("b.mp4")] == [240] * 3


def test_an_animation_holds_no_other_picture():
    first, *rest = map(Image.fromarray, swaying(2))
    packet = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        b'syntax-ns#"><rdf:Description xmlns:a="urn:a" a:Data="%b" a:By="Mine"/></rdf:RDF>'
        b"</x:xmpmeta>" % BASE64
    )
    first.save("a.webp", save_all=True, append_images=rest, xmp=packet)
    body = Path("a.webp").read_bytes()[8:] + struct.pack("<4sI", b"PSAI", 2 * len(JPEG)) + JPEG * 2
    Path("a.webp").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    first.save("a.gif", save_all=True, append_images=rest, comment=BASE64)
    extension = b"!\xff\x0bTHUMBNAI1.0\xff" + JPEG[-255:] + b"\0;"
    Path("a.gif").write_bytes(Path("a.gif").read_bytes()[:-1] + extension)
    for name in ("a.webp", "a.gif"):
        assert fagans(f"{name} -o out/") == 0
        output = Path("out", name).read_bytes()
        assert JPEG[-255:] not in output
        assert BASE64[:200] not in output
    assert b"Mine" in Path("out/a.webp").read_bytes()
