// The main player and its controls.

import { request } from "./api.js";
import { detailOf } from "./detail.js";
import { add, byId, clockText, setNotes } from "./dom.js";
import { Player } from "./player.js";
import { choosePerson, emit, neighbour, on, select, store } from "./store.js";

export const player = new Player(byId("player"));

export function step(direction, from = store.bout) {
  const bout = neighbour(direction, from, player.detail ? player.detail.timeOf(player.frame) : 0);
  if (bout) select(bout, { play: true });
  return bout;
}

export function seek(frame) {
  player.span = null;
  player.showFrame(frame);
}

export function stepFrames(count) {
  player.setPlaying(false);
  seek(player.frame + count);
}

export function stepSeconds(seconds) {
  seek(player.detail?.frameAt(player.time + seconds));
}

async function showRecording() {
  if (!(await player.show(store.recording))) return;
  setNotes("detail", player.detail.error ? [player.detail.error] : []);
  emit("detail");
}

player.captions = (name) => {
  const { detail, frame } = player;
  const isNow = (bout) => detail.firstFrameOf(bout) <= frame && frame <= detail.lastFrameOf(bout);
  const isNear = (bout) => bout.start < player.time + 1 && bout.end > player.time - 1;
  const bouts = store.recording.bouts.filter((b) => isNear(b) && b.person === name && !b.state);
  return [name, ...bouts.filter(isNow).map(({ label }) => label)].slice(0, 7);
};

player.onFrame = () => {
  const time = player.detail.timeOf(player.frame);
  byId("clock").textContent = `${clockText(time, 3)}, frame ${player.frame}`;
  byId("play").textContent = player.playing ? "Pause" : "Play";
  emit("time");
};

player.onUnplayable = async (recording) => {
  const file = recording.file ?? decodeURIComponent(recording.video);
  const say = (text) => Object.assign(player.note, { textContent: text, hidden: false });
  const use = (address) => {
    recording.playable = address;
    if (player.recording === recording) player.setSource(address);
  };
  if (store.editable && !recording.playable) {
    say(`This browser cannot play ${file}. A copy without sound is being made.`);
    const copy = `copy/${recording.number}`;
    try {
      await request(copy, {});
      while (player.recording === recording && !(await fetch(copy, { method: "HEAD" })).ok) {
        await new Promise((resolve) => setTimeout(resolve, 700));
      }
      if (player.recording === recording) use(copy);
    } catch (error) {
      say(`No copy of ${file} could be made. ${error.message}`);
    }
    return;
  }
  say(`${file} has moved, or this browser cannot play it. Pick the video, or a copy in H.264: `);
  const picker = add(player.note, "input", { type: "file", accept: "video/*" });
  picker.onchange = () => use(URL.createObjectURL(picker.files[0]));
};

player.canvas.onclick = ({ offsetX, offsetY }) => {
  const distance = (points) =>
    Math.min(...points.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY)));
  const [nearest] = [...(player.drawn ?? [])].sort(([, a], [, b]) => distance(a) - distance(b));
  if (nearest) choosePerson(nearest[0]);
};

on("recording edition", showRecording);

on("choice data recording", () => {
  player.person = store.person;
  if (player.span && player.span !== store.bout) player.span = store.bout;
  player.draw();
});

on("bout", async ({ play }) => {
  const bout = store.bout;
  if (!(await player.show(bout.recording)) || bout !== store.bout) return;
  player.showSpan(bout, play);
  const next = neighbour(1, bout);
  if (next) detailOf(next.recording); // It is ready by the time that it is asked for.
});

byId("play").onclick = () => player.setPlaying(!player.playing);
byId("next").onclick = () => step(1);
byId("previous").onclick = () => step(-1);
byId("loop").onchange = ({ target }) => {
  player.loops = target.checked;
  if (target.checked && store.bout) emit("bout", { play: true });
};
byId("skeletons").onchange = ({ target }) => {
  player.withBones = target.checked;
  player.draw();
};
