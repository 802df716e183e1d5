// Drawing one lane of the timeline. A view has the `start` and the `end` of what is shown.

import { cleared, clockText } from "./dom.js";
import { colourOf, store } from "./store.js";

const BOUT_HEIGHT = 18;
const TICKS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600,
];

function scaled(canvas, view) {
  const surface = cleared(canvas);
  const perSecond = surface.width / (view.end - view.start);
  const xOf = (time) => Math.max(-9, Math.min((time - view.start) * perSecond, surface.width + 9));
  return { ...surface, perSecond, xOf };
}

export function drawAxis(canvas, view) {
  const { context, height, perSecond, xOf } = scaled(canvas, view);
  const tick = TICKS.find((seconds) => seconds * perSecond > 75) ?? 43200;
  const digits = tick < 0.1 ? 2 : Number(tick < 1);
  context.fillStyle = "#59636f";
  for (let i = Math.ceil(view.start / tick); i * tick < view.end; i++) {
    context.fillRect(xOf(i * tick), 6, 1, height);
    context.fillText(clockText(i * tick, digits), xOf(i * tick) + 4, 16);
  }
}

/** A lane has a `canvas`, a `person`, and may have `bouts` of one `label` and a `curve`. */
export function drawLane({ canvas, person, part, label, bouts = [], curve }, view) {
  const surface = scaled(canvas, view);
  const { context, width, height, xOf } = surface;
  const fill = (colour, start, end) => {
    context.fillStyle = colour;
    context.fillRect(xOf(start), 0, xOf(end) - xOf(start), height);
  };
  context.strokeStyle = "#d3d8df";
  context.beginPath();
  for (let x = 0; x < width + height; x += 7) {
    context.moveTo(x, 0);
    context.lineTo(x - height, height);
  }
  context.stroke();
  const hatching = context.createPattern(canvas, "no-repeat");
  hatching?.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
  fill("#f0f2f5", ...person.span);
  for (const span of Object.hasOwn(person.hidden, part) ? person.hidden[part] : []) {
    if (span[1] < view.start || span[0] > view.end) continue;
    fill("white", ...span);
    fill(hatching, ...span);
  }
  const { start, end } = store.marks;
  if (person.name === store.person && start !== undefined) {
    fill("#ffd75e99", start, Math.max(end ?? start, start + 2 / surface.perSecond));
  }
  const colour = label === undefined ? "#5d6b7e" : colourOf(label);
  if (curve) drawCurve(surface, view, curve, colour, label === undefined ? 2 : BOUT_HEIGHT + 2);
  for (const bout of bouts) {
    if (bout.end >= view.start && bout.start <= view.end) drawBout(surface, bout, colour);
  }
}

function drawCurve({ context, width, height, perSecond }, view, curve, colour, top) {
  Object.assign(context, { fillStyle: colour, globalAlpha: 0.45 });
  for (let x = 0; x < width; x++) {
    const value = curve.highest(view.start + x / perSecond, view.start + (x + 1) / perSecond);
    if (value !== null) context.fillRect(x, height, 1, -0.5 - value * (height - top));
  }
  context.globalAlpha = 1;
}

function drawBout({ context, xOf }, bout, colour) {
  const { start, end } = bout.dragged ?? bout;
  const box = [xOf(start), 1, Math.max(xOf(end) - xOf(start), 2), BOUT_HEIGHT - 1];
  Object.assign(context, {
    fillStyle: colour,
    globalAlpha: bout.state ? 0.25 : bout.checked ? 1 : 0.7,
  });
  context.fillRect(...box);
  context.globalAlpha = 1;
  if ((bout.checked || bout.state === "rejected") && box[2] > 14) {
    context.fillStyle = bout.checked ? "white" : "#1d2430";
    context.fillText(bout.checked ? "✓" : "✗", Math.max(box[0], 0) + 3, 14);
  }
  if (bout === store.bout) {
    Object.assign(context, { strokeStyle: "#1d2430", lineWidth: 2 });
    context.strokeRect(...box);
  }
}
