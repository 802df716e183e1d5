"""Files that are not what they claim, and ordinary ones that are easy to misread."""

import av
import cv2
import numpy as np
import pytest
from helpers import counting_video, own_dataset, write_video

import manet
from manet import ManetError, limits
from manet.io.tables import read_table
from manet.pose.detections import read_detections
from manet.video import codec
from manet.video.codec import decode
from manet.video.probe import probe

NOISE = np.random.default_rng(0).integers(256, size=(100, 48, 64, 3), dtype=np.uint8)


def sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())


def half_of(suffix):
    def write(path):
        write_video(whole := path.with_suffix(suffix), NOISE)
        path.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])

    return write


def unknown_codec(path):
    write_video(known := path.with_suffix(".mkv"), NOISE[:10])
    path.write_bytes(known.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/ISO/XYZ"))


def counting_stream(path):
    """MPEG-TS, as camcorders write it, with a key frame each second."""
    with av.open(str(path), "w", format="mpegts") as container:
        options = {"g": "25", "sc_threshold": "0", "crf": "5"}
        stream = container.add_stream("libx264", 25, options, width=64, height=48)
        for n in range(75):
            image = np.full((48, 64, 3), 3 * n, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "cannot be read as video"),
        (lambda path: path.write_text("<html>Please sign in</html>"), "cannot be read as video"),
        (lambda path: path.write_bytes(cv2.imencode(".png", NOISE[0])[1]), "is a picture"),
        (sound, "no video stream"),
        (unknown_codec, "codec that FFmpeg cannot decode"),
        (half_of(".mp4"), "cannot be read as video"),
        (half_of(".mkv"), "cut off"),
        (half_of(".avi"), "cut off"),
        (lambda path: write_video(path, np.zeros((1, 2, 8200, 3), np.uint8)), "limit of 8192"),
        (lambda path: write_video(path, NOISE[:5]), "frame 9 is past the end"),
    ],
    ids=["empty", "page", "picture", "sound", "codec", "mp4", "mkv", "avi", "wide", "short"],
)
def test_a_bad_video_is_a_fault_of_its_row(write, message, tmp_path):
    (tmp_path / "videos").mkdir()
    write(tmp_path / "videos/a.mp4")
    (fault,) = own_dataset(tmp_path, "video,end_frame,happy,sad\na.mp4,9,1,0\n").faults
    assert "line 2" in fault and "a.mp4" in fault and message in fault


def test_another_container_under_the_name_of_an_mp4_is_read(tmp_path):
    counting_video(tmp_path / "a.mkv")
    assert probe((tmp_path / "a.mkv").rename(tmp_path / "a.mp4")).frames == 60


def test_an_error_in_a_loader_worker_is_its_plain_message(synthetic, tmp_path):
    where = dict(data_root=synthetic, cache_dir=tmp_path / "cache")
    manet.cache("demo", **where)
    for tube in tmp_path.glob("cache/tubes/*/*.mp4"):
        tube.write_bytes(b"spoilt")
    with pytest.raises(
        ManetError, match=r"^\S+\.mp4 cannot be read .* delete it, and run again\.$"
    ):
        manet.train("demo", work_dir=tmp_path, **where)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirror", [False, True])
def test_turned_and_mirrored_frames_are_shown_as_asked(degrees, mirror, tmp_path):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 255
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=48)
        stream.set_display_rotation(degrees, hflip=mirror)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image)) + stream.encode())
    expected = np.rot90(image, degrees // 90)[:, :: -1 if mirror else 1]
    assert ((next(decode(tmp_path / "a.mp4", {0}))[1] > 127) == (expected > 127)).all()


@pytest.mark.parametrize(
    ("name", "codec_name"),
    [
        ("a.mp4", "libx264"),
        ("a.mts", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "libx264"),
        ("b.avi", "mpeg4"),
        ("a.mpg", "mpeg2video"),
        ("a.h264", "libx264"),
    ],
)
def test_seeking_gives_the_frames_that_decoding_from_the_start_does(
    name, codec_name, tmp_path, monkeypatch
):
    with av.open(str(path := tmp_path / name), "w") as container:
        stream = container.add_stream(codec_name, 25, {"g": "12", "bf": "2"}, width=64, height=48)
        for n in range(90):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(NOISE[0], n, axis=1))))
        container.mux(stream.encode())
    with av.open(path) as container:
        expected = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    monkeypatch.setattr(codec, "FAR", 3)
    wanted = [5, 11, 12, 23, 24, 25, 47, 60, 89]
    found = dict(decode(path, set(wanted)))
    assert [*found] == wanted and all((found[n] == expected[n]).all() for n in wanted)
    if name == "a.mp4":
        assert next(codec._after_seek(path, 60, 0))[0] == 60


def test_a_stream_that_starts_between_key_frames_counts_what_can_be_shown(tmp_path):
    counting_stream(whole := tmp_path / "whole.mts")
    with av.open(whole) as source, av.open(str(tmp_path / "a.mts"), "w", format="mpegts") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in [p for p in source.demux() if p.size][5:]:
            packet.stream = stream
            cut.mux(packet)
    assert probe(tmp_path / "a.mts").frames == 50
    assert round(next(decode(tmp_path / "a.mts", {49}))[1].mean() / 3) == 74


def test_crowds_and_tables_past_the_limits_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.full((limits.PEOPLE_IN_FRAME + 1, 56), 7))
    with pytest.raises(ManetError, match="201 people in frame 7"):
        read_detections(tmp_path / "a.npy")
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(257 * 10**6)
    with pytest.raises(ManetError, match="257 MB, over the limit of 256"):
        read_table(tmp_path / "a.csv", ["video"])


def test_a_title_that_is_not_utf8_does_not_matter(tmp_path):
    with av.open(str(path := tmp_path / "old.mkv"), "w") as container:
        container.metadata["title"] = "CafX"
        stream = container.add_stream("libx264", 25, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(NOISE[0], format="rgb24")
        container.mux(stream.encode(frame) + stream.encode())
    path.write_bytes(path.read_bytes().replace(b"CafX", "Café".encode("latin-1")))
    assert probe(path).frames == 1
