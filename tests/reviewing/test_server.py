"""Who the server answers, and a coding.csv that is edited from two sides."""

import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest
from helpers import blank_video, standing, write_poses
from serving import served

from manet import ManetError
from manet.reviewing import coding_file
from manet.reviewing.coding_file import CodingFile, Decision, Edit


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_poses(folder / "in/a.npy", standing(30) * (0.25, 0.25, 1))
    video = blank_video(folder / "in/a.mp4", 30)
    (folder / "secret.txt").write_text("secret")
    with served("review", folder / "in", "--out", folder / "out") as address:
        yield urlsplit(address), video


def ask(address, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(address.hostname, address.port)
    connection.request(method, path, body and json.dumps(body), headers)
    return (response := connection.getresponse()).status, response.read()


def test_it_needs_the_token_and_its_own_host_name(server):
    address, _ = server
    assert address.hostname == "127.0.0.1" and len(address.path) > 32
    assert ask(address, address.path + "state")[0] == 200
    for path in (
        "/",
        "/state/",
        "/video/0",
        "/x/",
        "/x/state",
        "/%C3%A9/video/0",
        address.path[:-2] + "/video/0",
    ):
        assert ask(address, path)[0] == 404
    assert (
        ask(address, "/x/edit/0", "POST", dict(add=[["a", "0", "x", 0, 1, "", False]], remove=[]))[
            0
        ]
        == 404
    )
    for host in ("videos.example", f"127.0.0.1.example:{address.port}"):
        assert ask(address, address.path + "video/0", Host=host)[0] == 400
    with pytest.raises(ConnectionRefusedError):  # It would answer here if it listened everywhere.
        socket.create_connection(("127.0.0.2", address.port))


def test_it_serves_ranges_of_the_studys_videos_and_no_other_file(server):
    address, video = server
    assert ask(address, address.path + "video/0", Range="bytes=10-19") == (
        206,
        video.read_bytes()[10:20],
    )
    for path in (
        "../secret.txt",
        "video/../../secret.txt",
        "video/..%2F..%2Fsecret.txt",
        "video/-1",
        "video/1",
        "coding.csv",
    ):
        assert ask(address, address.path + path)[0] in (400, 404)
    for row in (["a", "0", "x", 2, 1, "", False], ["a", "0", " ", 0, 1, "", False], ["a"]):
        assert ask(address, address.path + "edit/0", "POST", dict(add=[row], remove=[]))[0] in (
            400,
            409,
        )


def decisions(coding):
    return [(row.label, row.start) for row in coding.read()]


def add(coding, label, start):
    return coding.edit(Edit([], [Decision("a", "0", label, start, start + 1.5)]))


def test_a_stale_save_in_excel_keeps_both_sides_edits(tmp_path):
    coding = CodingFile(tmp_path)
    for label, start in (("café", 1), ("slip", 3), ("=x", 5)):
        add(coding, label, start)
    opened = coding.path.read_text("utf-8-sig").splitlines()
    add(coding, "later", 7)
    coding.edit(Edit([Decision("a", "0", "=x", 5, 6.5)], []))
    # She deletes a row, adds one and a column, and saves as Excel does in Germany.
    saved = [opened[0] + ",Note", opened[1] + ",look again", opened[3] + ",", "a,0,typed,9,10,,,,"]
    coding.path.write_bytes("\r\n".join(saved).replace(",", ";").replace(".", ",").encode("cp1252"))
    assert decisions(coding) == [("café", 1), ("typed", 9), ("later", 7)]
    add(coding, "café", 1.2)
    assert decisions(CodingFile(tmp_path)) == [("café", 1.2), ("typed", 9), ("later", 7)]
    assert "look again" in coding.path.read_text("utf-8-sig")


def test_no_crash_lock_or_faulty_cell_loses_an_edit(tmp_path, monkeypatch):
    coding = CodingFile(tmp_path)
    coding.edit(add(coding, "undone", 1))
    assert decisions(coding) == []
    add(coding, "first", 1)

    def failing(error):
        def write(*_, **__):
            raise error

        return write

    with monkeypatch.context() as patch:
        patch.setattr(coding_file, "write_csv", failing(PermissionError(13, "Permission denied")))
        with pytest.raises(ManetError, match="open in Excel"):
            add(coding, "refused", 3)
        patch.setattr(coding_file, "write_csv", failing(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            add(coding, "logged", 5)
    assert decisions(coding) == [("first", 1), ("logged", 5)]
    coding.path.write_text(faulty := coding.path.read_text().replace("6.5", "soon"))
    with pytest.raises(ManetError, match="line 3: end is 'soon'"):
        add(coding, "more", 8)
    assert coding.path.read_text() == faulty
    coding.path.unlink()
    assert decisions(coding) == [("first", 1), ("logged", 5)]
