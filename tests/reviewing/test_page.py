"""The page in Chromium, as a user works it, and the files that it leaves."""

import shutil
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
from helpers import OUT, SCRIPT, UP, acting, standing, write_people, write_poses, write_video
from serving import served

import manet

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
WAVE = "挥手 и ещё очень длинное название"
SHOWN = """async () => {
  const video = document.querySelector("#player video");
  while (video.seeking || video.readyState < 2) await new Promise(requestAnimationFrame);
  return video.currentTime;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        expect.set_options(timeout=90_000)
        yield driver.chromium.launch(
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def page(browser):
    """It must have no errors, and ask nothing of any other place."""
    context, faults = browser.new_context(viewport=dict(width=1366, height=768)), []
    context.add_init_script("delete Map.groupBy")
    context.on("weberror", lambda error: faults.append(error.error))
    own = ("http://127.0.0.1:", "file:", "data:", "blob:")
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults


def click_at(page, element, time, seconds):
    box = element.bounding_box()
    element.click(position=dict(x=box["width"] * time / seconds, y=8))


def code(page, label, start, end, seconds=26):
    for key, time in (("s", start + 0.05), ("e", end - 0.05)):
        click_at(page, page.locator("#axis"), time, seconds)
        page.keyboard.press(key)
    page.keyboard.insert_text(label)
    with page.expect_response("**/edit/*"):
        page.keyboard.press("Enter")


def table(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"person": str})


def wait_until_saved(page):
    with page.expect_response(lambda r: r.url.endswith("status") and not r.json()["busy"]):
        pass


def teach(page):
    with page.expect_response("**/teach"):
        page.click("#teach")
    wait_until_saved(page)
    page.wait_for_timeout(300)
    expect(page.locator("#settings")).to_contain_text("model.pth")


def test_from_an_empty_folder_to_a_table(page, tmp_path):
    write_poses(tmp_path / "in/a.npy", acting(SCRIPT, 26, 10))
    write_poses(tmp_path / "in/b.npy", acting([(UP, 3, 5), (OUT, 9, 11), (UP, 15, 17)], 26, 10, 1))
    command, out = (
        ("review", tmp_path / "in", "--out", tmp_path / "out", "--fps", 10),
        tmp_path / "out",
    )
    with served(*command, kill=True) as address:
        page.goto(address)
        expect(page.locator("#clock")).to_contain_text("frame 0")
        for label, start, end in SCRIPT:
            code(page, label, start, end)
        coded = table(out / "coding.csv")
        assert coded[["start", "end"]].to_numpy().tolist() == [[a, b] for _, a, b in SCRIPT]
        teach(page)
        expect(page.locator("#classes")).to_contain_text("100%")
        assert table(out / "bouts.csv").groupby("recording").checked.sum().tolist() == [
            "yes" * 6,
            "no" * 3,
        ]

        page.select_option("#mode", "unchecked")
        page.keyboard.press("n")
        expect(page.locator("#bout strong")).to_have_text(UP)
        expect(page.locator("#examples .player")).to_have_count(3)
        page.keyboard.press("x")
        page.keyboard.press("y")
        expect(page.locator("#bout")).to_contain_text("1 of 1")
        page.fill("#behaviour", WAVE)
        page.keyboard.press("Enter")
        expect(page.locator("#bout")).to_contain_text("0 bouts")
        teach(page)

    escaped = f"'{OUT}"
    with served(*command) as address:
        page.goto(address)
        page.select_option("#mode", "checked")
        expect(page.locator("#recordings")).to_have_text("a (6)b (2)")
        wait_until_saved(page)
    bouts = table(out / "bouts.csv").query("recording == 'b'")
    assert bouts.query("checked == 'yes'").label.tolist() == [escaped, WAVE]
    summary = table(out / "summary.csv").query("recording == 'b'").set_index("label")
    assert summary.checked.to_dict() == {UP: 0, escaped: 1, WAVE: 1} and not summary["count"][UP]
    assert 'TIER_ID="0 body checked"' in (out / "b.eaf").read_text()
    assert manet.teach(out / "coding.csv", poses=tmp_path / "in", fps=10, out=tmp_path / "m.pth")
    assert (
        manet.score(out, labels=out / "coding.csv", include_taught=True)["agreement/event_recall"]
        > 0
    )
    page.goto((out / "report.html").as_uri())
    page.select_option("#mode", "checked")
    expect(page.locator("#recordings")).to_have_text("a (6)b (2)")
    expect(page.locator("#teach")).to_be_hidden()


def test_dragging_undoing_a_second_tab_and_naming_people(page, tmp_path):
    early, late, other = standing(260), standing(260), standing(260) + np.array((300, 0, 0))
    early[130:], late[:140] = 0, 0
    write_people(tmp_path / "a.npy", {0: early, 1: late, 2: other})
    with served("review", tmp_path / "a.npy", "--out", tmp_path / "out", "--fps", 10) as address:
        (second := page.context.new_page()).goto(address)
        page.goto(address)
        expect(page.locator("#clock")).to_contain_text("frame 0")
        code(page, WAVE, 2, 6)
        expect(second.locator("#lanes")).to_contain_text(WAVE)
        click_at(page, lane := page.locator(".lane canvas").first, 4, 26)
        box = lane.bounding_box()
        page.mouse.move(box["x"] + box["width"] * 6 / 26, box["y"] + 8)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 8.45 / 26, box["y"] + 8)
        page.mouse.up()
        expect(page.locator("#bout")).to_contain_text("0:08.5")
        code(second, "nod", 10, 11)
        assert table(coding := tmp_path / "out/coding.csv").end.tolist() == [8.5, 11]
        page.reload()
        expect(page.locator("#lanes")).to_contain_text("nod")
        page.keyboard.press("Control+z")
        expect(page.locator("#bout")).to_contain_text("0:06.0")
        assert sorted(table(coding).end) == [6, 11]

        page.click("#people-box summary")
        for person in "02":
            page.fill(f"#people [name='{person}']", "Zoë")
        page.keyboard.press("Enter")
        expect(page.locator("#notes")).to_contain_text("seen together")
        page.fill("#people [name='2']", "")
        page.fill("#people [name='1']", "Zoë")
        page.keyboard.press("Enter")
        expect(page.locator("#who")).to_have_text("Person ZoëPerson 2")
        expect(page.locator("#lanes")).to_contain_text(WAVE)
        assert page.locator("#people img").first.evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
    assert table(tmp_path / "a.people.csv").name.tolist() == ["Zoë", "Zoë"]


def write_counting(path, times, codec="libx264", sound=False):
    """Frame n is grey at level 16 + 8 (n mod 28), and is shown at the nth of those seconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, {"crf": "5"}, width=320, height=256)
        stream.cctx.time_base = tick = Fraction(1, 30000)
        if sound:
            audio = container.add_stream("aac", 8000, layout="mono")
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * 5), np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux(audio.encode(frame) + audio.encode())
        for n, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(np.full((256, 320, 3), 16 + 8 * (n % 28), np.uint8))
            frame.time_base, frame.pts = tick, round(time / tick)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    write_poses(path.with_suffix(".npy"), standing(len(times)) * (0.5, 0.5, 1))


GREY = """async () => {
  const video = document.querySelector("#player video");
  while (video.seeking || video.readyState < 2) await new Promise(requestAnimationFrame);
  const context = document.createElement("canvas").getContext("2d");
  context.drawImage(video, 0, 0);
  return context.getImageData(5, 5, 1, 1).data[1];
}"""


def test_the_frame_shown_is_the_frame_meant(page, tmp_path):
    """At 29.97 fps, at a variable rate, after the sound begins, and in copies of HEVC and MTS."""
    steady = np.arange(90) * 1001 / 30000
    uneven = np.append(0, np.random.default_rng(0).choice([0.02, 0.033, 0.1], 89).cumsum())
    clocks = dict(a=steady, b=uneven, c=steady + 2, d=steady + 2, e=steady)
    rows = ["recording,label,start,end"]
    (tmp_path / "out").mkdir()
    for name, times in clocks.items():
        codec = "libx265" if name == "d" else "libx264"
        write_counting(
            tmp_path / f"{name}.{'mts' if name == 'e' else 'mp4'}", times, codec, sound=name in "cd"
        )
        rows += [f"{name},x{n % 2},{times[n]:.3f},{times[n + 9]:.3f}" for n in (10, 19, 31, 62)]
    (tmp_path / "out/coding.csv").write_text("\n".join(rows))
    with served("review", tmp_path, "--out", tmp_path / "out") as address:
        page.goto(address)
        expect(page.locator("#clock")).to_contain_text("frame 0")
        for name in clocks:
            for first in (10, 19, 31, 62):
                page.keyboard.press("n")  # It plays the bout, and stops on its last frame.
                expect(page.locator("#clock")).to_contain_text(f"frame {first + 8}")
                expect(page.locator("#play")).to_have_text("Play")
                expect(page.locator("#player video")).to_have_js_property("videoWidth", 320)
                levels = [page.evaluate(GREY)]
                for _ in range(8):
                    page.keyboard.press("ArrowLeft")
                levels.append(page.evaluate(GREY))
                frames = [round((level - 16) / 8) for level in levels]
                assert frames == [(first + 8) % 28, first % 28], name


def test_a_report_plays_offline_and_names_a_video_that_has_moved(page, taught, tmp_path):
    write_poses(tmp_path / "talk #1.npy", acting(SCRIPT, 26, 10) * (0.25, 0.25, 1))
    write_video(video := tmp_path / "talk #1.mp4", np.zeros((260, 128, 160, 3), np.uint8), rate=10)
    bouts = manet.predict(taught.path, tmp_path, out=tmp_path / "out").bouts
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#lanes")).to_contain_text("movement")
    click_at(page, page.locator(".lane canvas").first, 11, 26)
    expect(page.locator("#bout strong")).to_have_text(UP)
    expect(page.locator("#examples")).to_contain_text("lesson 2.0 to 4.0 s")
    assert page.evaluate(SHOWN) == pytest.approx(bouts.start[2] + 0.05, abs=0.06)
    page.select_option("#label-filter", OUT)
    page.keyboard.press("n")
    expect(page.locator("#bout")).to_contain_text("2 of 3")

    moved = video.rename(tmp_path / "elsewhere.mp4")
    page.reload()
    expect(page.locator("#player")).to_contain_text("talk #1.mp4 has moved")
    page.set_input_files("#player input", moved)
    expect(page.locator("#player video")).to_have_js_property("videoWidth", 160)
