// What is known of the chosen bout, with the taught examples that are nearest to it.

import { add, addText, byId, clockText, grouped } from "./dom.js";
import { Player } from "./player.js";
import { listed, on, store } from "./store.js";

const STATES = { missed: "narrowly missed", rejected: "rejected" };
const WAIT = 350; // ms before examples load, so that the bout itself plays first
let players = [];
let timer;
let shownExamples;

function describe() {
  const { bout } = store;
  const box = byId("bout");
  const bouts = listed();
  box.replaceChildren();
  if (!bout) {
    const count = `${bouts.length} bouts pass the filter. Click one, or press N for the next.`;
    const first = "To code one, press S at its start and E at its end, and name it.";
    addText(box, "p", store.editable ? `${count} ${first}` : count, "quiet");
    return;
  }
  addText(add(box, "p"), "strong", bout.label);
  const facts = [
    `Person ${bout.person}`,
    `${clockText(bout.start)} to ${clockText(bout.end)}`,
    bout.score !== null && `score ${bout.score.toFixed(2)}`,
    bout.checked ? "checked" : STATES[bout.state],
    bouts.includes(bout) && `${bouts.indexOf(bout) + 1} of ${bouts.length}`,
  ];
  addText(box, "p", facts.filter(Boolean).join(", "));
  const overlaps = (other) => other.start < bout.end && other.end > bout.start && other !== bout;
  const during = bout.recording.bouts.filter(
    (b) => b.person === bout.person && !b.state && overlaps(b),
  );
  for (const [part, others] of grouped(during, (other) => other.part)) {
    const labels = [...new Set(others.map(({ label }) => label))].join(", ");
    addText(
      box,
      "p",
      `${part === "lma" ? "LMA elements seen" : "Seen"} with it: ${labels}`,
      "quiet",
    );
  }
}

function listExamples() {
  const names = store.bout?.examples ?? "";
  if (names === shownExamples) return;
  shownExamples = names;
  clearTimeout(timer);
  for (const player of players.splice(0)) player.close();
  byId("examples").replaceChildren();
  if (!names) return;
  addText(byId("examples"), "p", "Nearest taught examples", "quiet");
  const grid = add(byId("examples"), "div");
  const starts = [];
  for (const [, text, name, ...times] of names.matchAll(
    /(?:^|; )((.+?) ([\d.]+) to ([\d.]+) s)/g,
  )) {
    const figure = add(grid, "figure");
    const recording = store.recordings.find((each) => each.name === name);
    const [holder, [start, end]] = [add(figure, "div"), times.map(Number)];
    addText(figure, "figcaption", text, "quiet");
    if (recording) starts.push(() => playExample(holder, recording, { start, end }));
  }
  timer = setTimeout(() => {
    players = starts.map((start) => start());
  }, WAIT);
}

function playExample(holder, recording, span) {
  const isThen = (bout) => bout.start < span.end && bout.end > span.start;
  const alike = recording.bouts.filter((bout) => isThen(bout) && bout.label === store.bout?.label);
  const person =
    (alike.find((bout) => bout.checked) ?? alike[0])?.person ?? recording.people[0]?.name;
  const player = Object.assign(new Player(holder), { loops: true, person });
  player.video.muted = true;
  player.show(recording).then((isShown) => isShown && player.showSpan(span, true));
  return player;
}

on("choice data filter recording", () => {
  describe();
  listExamples();
});
