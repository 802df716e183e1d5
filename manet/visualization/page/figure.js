// People drawn from their joints, over a video or on their own.

import { cleared } from "./dom.js";

// The joint that each one hangs from, in OpenPose's order.
const PARENTS = [1, 1, 1, 2, 3, 1, 5, 6, 1, 8, 9, 1, 11, 12];
const [NOSE, NECK] = [0, 1];
const [RIGHT, LEFT, MIDDLE, OTHERS] = ["#f08a2e", "#4aa0f5", "#35c47c", "#aab2bd"];

function colourOfBone(joint) {
  if (joint === NOSE) return MIDDLE;
  return Math.floor((joint - 2) / 3) % 2 ? LEFT : RIGHT;
}

/** Draws everybody, the chosen person in colour, and returns where each one's joints lie. */
export function drawPeople(canvas, detail, frame, { person, captions, withBones, withHeads }) {
  const { context, width, height } = cleared(canvas);
  const wide = Math.min(width, height * detail.aspect);
  const high = wide / detail.aspect;
  const placed = ([x, y]) => [(width - wide) / 2 + x * wide, (height - high) / 2 + y * high];
  const drawn = new Map();
  for (const name of detail.people.keys()) {
    const points = detail.poseOf(name, frame)?.map((point) => point && placed(point));
    if (!points?.some(Boolean)) continue;
    drawn.set(name, points.filter(Boolean));
    if (withBones) drawBones(context, points, name === person, withHeads);
    if (captions) drawCaption(context, drawn.get(name), captions(name), name === person, width);
  }
  return drawn;
}

function drawBones(context, points, isChosen, withHead) {
  Object.assign(context, { lineWidth: isChosen ? 3 : 1.5, lineCap: "round" });
  PARENTS.forEach((parent, joint) => {
    if (!points[joint] || !points[parent]) return;
    context.strokeStyle = isChosen ? colourOfBone(joint) : OTHERS;
    context.beginPath();
    if (joint === NOSE && withHead) {
      const reach = Math.hypot(...points[NOSE].map((value, axis) => value - points[NECK][axis]));
      context.arc(...points[NOSE], reach / 2, 0, 2 * Math.PI);
    } else {
      context.moveTo(...points[parent]);
      context.lineTo(...points[joint]);
    }
    context.stroke();
  });
}

function drawCaption(context, points, lines, isChosen, width) {
  const right = Math.max(...points.map(([x]) => x)) + 12;
  const top = Math.max(Math.min(...points.map(([, y]) => y)), 0);
  lines.forEach((line, i) => {
    const wide = Math.min(context.measureText(line).width, width - 8);
    const left = Math.max(Math.min(right, width - wide - 8), 0);
    context.fillStyle = isChosen ? "#2457b8" : "#39414d";
    context.fillRect(left, top + 19 * i, wide + 8, 18);
    context.fillStyle = "white";
    context.fillText(line, left + 4, top + 19 * i + 13, wide);
  });
}
