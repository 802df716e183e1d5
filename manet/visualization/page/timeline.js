// The lanes of one recording: zooming, scrolling, picking a bout, and dragging its ends.

import { add, addText, byId, grouped } from "./dom.js";
import { drawAxis, drawLane } from "./lanes.js";
import { choosePerson, emit, on, passes, select, store } from "./store.js";
import { player, seek } from "./viewer.js";

const SHORTEST_VIEW = 0.2; // seconds
const NARROWEST_BOUT = 24; // pixels, once it is chosen
const REACH = 5; // pixels
export const view = { start: 0, end: 1 };
let lanes = [];
let isDrawDue = false;

function setView(start, length) {
  const { seconds } = store.recording;
  const shown = Math.min(Math.max(length, SHORTEST_VIEW), seconds);
  view.start = Math.max(0, Math.min(start, seconds - shown));
  view.end = view.start + shown;
  byId("scroll").value = view.start / (seconds - shown || 1);
  byId("scroll").disabled = shown >= seconds;
  redraw();
}

export function zoom(factor, around = Math.max(view.start, Math.min(player.time, view.end))) {
  const length = view.end - view.start;
  const shown = Math.max(length * factor, SHORTEST_VIEW);
  setView(around - ((around - view.start) * shown) / length, shown);
}

function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    drawAxis(byId("axis"), view);
    for (const lane of lanes) drawLane(lane, view);
    movePlayhead();
  });
}

function movePlayhead() {
  const share = (player.time - view.start) / (view.end - view.start);
  for (const { playhead } of lanes) playhead.style.setProperty("--now", `${100 * share}%`);
}

function build() {
  if (!store.recording) return;
  byId("lanes").replaceChildren();
  lanes = [];
  const { people, bouts } = store.recording;
  const byPerson = grouped(bouts.filter(passes), (bout) => bout.person);
  for (const person of people.filter(({ name }) => byPerson.has(name))) {
    const detail = player.detail?.people.get(person.name);
    addText(byId("lanes"), "h2", `Person ${person.name}`);
    const byLabel = grouped(byPerson.get(person.name), (b) => JSON.stringify([b.label, b.part]));
    for (const key of [...byLabel.keys()].sort()) {
      const own = byLabel.get(key);
      const { part, label } = own[0];
      const total = own.reduce((sum, bout) => sum + bout.end - bout.start, 0);
      const curve = detail?.scores.get(`${part}/${label}`);
      const remark = `${part} ${own.length} ×, ${total.toFixed(1)}\u00a0s`;
      addLane(label, remark, { person, part, label, bouts: own, curve });
    }
  }
  const person = people.find(({ name }) => name === store.person);
  const measures = player.detail?.people.get(store.person)?.measures ?? [];
  if (measures.length) addText(byId("lanes"), "h2", `Measures of person ${store.person}`);
  for (const curve of measures) {
    addLane("", `${curve.name}, to ${curve.top.toPrecision(2)} ${curve.unit}`, { person, curve });
  }
  if (!people.length) addText(byId("lanes"), "p", "Nobody was found.", "quiet");
  redraw();
}

function addLane(title, remark, lane) {
  const row = add(byId("lanes"), "div", { className: "row" });
  const heading = add(row, "div");
  addText(heading, "bdi", title);
  addText(heading, "span", ` ${remark}`, "quiet");
  const holder = add(row, "div", { className: "lane" });
  lane.canvas = add(holder, "canvas");
  lane.playhead = add(holder, "div", { className: "playhead" });
  lane.canvas.onpointerdown = (event) => press(lane, event);
  lane.canvas.onpointermove = (event) => {
    lane.canvas.style.cursor = edgeAt(lane, event) ? "ew-resize" : "pointer";
  };
  lanes.push(lane);
}

const secondsPerPixel = () => (view.end - view.start) / byId("axis").clientWidth;

function timeAt({ clientX }) {
  return view.start + (clientX - byId("axis").getBoundingClientRect().left) * secondsPerPixel();
}

/** "start" or "end", if the pointer is on that edge of the chosen bout and may drag it. */
function edgeAt(lane, event) {
  const { bout, editable } = store;
  if (!editable || !lane.bouts?.includes(bout)) return undefined;
  const distance = (edge) => Math.abs(bout[edge] - timeAt(event)) / secondsPerPixel();
  const edge = distance("start") < distance("end") ? "start" : "end";
  return distance(edge) <= REACH ? edge : undefined;
}

function press(lane, event) {
  const [time, edge] = [timeAt(event), edgeAt(lane, event)];
  if (edge && player.detail) return drag(store.bout, edge);
  const gap = (bout) => Math.max(bout.start - time, time - bout.end);
  const [nearest] = [...(lane.bouts ?? [])].sort((a, b) => gap(a) - gap(b));
  const isCoding = store.marks.start !== undefined;
  if (nearest && !isCoding && gap(nearest) <= REACH * secondsPerPixel()) return select(nearest);
  if (!isCoding) select(null);
  choosePerson(lane.person.name);
  seek(player.detail?.frameAt(time));
}

function drag(bout, edge) {
  const { detail } = player;
  const done = new AbortController();
  const listen = (type, listener) => addEventListener(type, listener, { signal: done.signal });
  player.setPlaying(false);
  listen("pointermove", (event) => {
    const frame = detail.frameAt(timeAt(event));
    const moved = { start: bout.start, end: bout.end };
    moved[edge] = detail.timeOf(edge === "start" ? frame : frame + 1);
    if (moved.start < moved.end) bout.dragged = moved;
    seek(frame);
    redraw();
  });
  for (const type of ["pointerup", "pointercancel"]) {
    listen(type, () => {
      done.abort();
      if (bout.dragged && type === "pointerup") emit("dragged", { bout, ...bout.dragged });
      bout.dragged = undefined;
    });
  }
}

on("recording", () => setView(0, Infinity));
on("recording detail measures data choice filter", build);
on("marks", redraw);

on("bout", () => {
  const { start, end } = store.bout;
  const widest = ((end - start) * byId("axis").clientWidth) / NARROWEST_BOUT;
  const length = Math.max(Math.min(view.end - view.start, widest), 1.2 * (end - start));
  const isShown = start >= view.start && end <= view.end && view.end - view.start <= widest;
  if (!isShown) setView((start + end - length) / 2, length);
  // On a narrow screen, that would scroll the player away.
  if (getComputedStyle(document.querySelector(".viewer")).position === "sticky") {
    lanes
      .find(({ bouts }) => bouts?.includes(store.bout))
      ?.canvas.scrollIntoView({ block: "nearest" });
  }
});

on("time", () => {
  const length = view.end - view.start;
  const hasLeft = player.time > view.end || player.time < view.start;
  if (hasLeft && player.time !== view.followed) setView(player.time - length / 10, length);
  view.followed = player.time;
  movePlayhead();
});

byId("zoom-in").onclick = () => zoom(1 / 3);
byId("zoom-out").onclick = () => zoom(3);
byId("zoom-all").onclick = () => setView(0, Infinity);
byId("axis").onpointerdown = (event) => seek(player.detail?.frameAt(timeAt(event)));
byId("scroll").oninput = ({ target }) => {
  const length = view.end - view.start;
  setView(target.value * (store.recording.seconds - length), length);
};
byId("timeline").onwheel = (event) => {
  const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(event.deltaY / 200), timeAt(event));
  else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
    setView(view.start + sideways * secondsPerPixel(), view.end - view.start);
  } else return;
  event.preventDefault();
};
new ResizeObserver(redraw).observe(byId("axis"));
