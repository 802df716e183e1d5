// A recording's clock, joints and curves, which are loaded when it is first shown.

import { add } from "./dom.js";
import { emit, store } from "./store.js";

const KEPT = 12; // recordings
const UNSEEN = -32768;
const NO_VALUE = 255;
const LINGER = 0.5; // seconds for which a pose stands in for frames that have none
const loaded = new Map();

export const forgetDetails = () => loaded.clear();

/** Resolves to a Detail. One that cannot be loaded has a clock of 30 fps and an `error`. */
export function detailOf(recording) {
  const detail = loaded.get(recording) ?? load(recording);
  loaded.delete(recording);
  loaded.set(recording, detail);
  if (loaded.size > KEPT) loaded.delete(loaded.keys().next().value);
  return detail;
}

async function load(recording) {
  try {
    if (!store.editable) return new Detail(await run(recording.detail));
    const detail = new Detail(await fetched(recording.detail));
    fetched(`${recording.detail}/measures`).then(
      ({ measures }) => {
        detail.setMeasures(measures);
        if (recording === store.recording) emit("measures");
      },
      () => loaded.delete(recording),
    );
    return detail;
  } catch (error) {
    loaded.delete(recording);
    const times = Uint32Array.from({ length: recording.seconds * 30 + 1 }, (_, i) => i / 0.003);
    return Object.assign(new Detail({ people: {}, scores: {} }, times), { error: error.message });
  }
}

async function fetched(address) {
  const answer = await (await fetch(address)).json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function run(address) {
  return new Promise((resolve, reject) => {
    if (!address) return reject(new Error("Predict this recording again to see its joints."));
    const script = add(document.head, "script");
    script.addEventListener("detail", (event) => resolve(event.detail));
    script.onerror = () =>
      reject(new Error(`${address} is not beside this page, so no joints are shown.`));
    script.onload = () => script.remove();
    script.src = address;
  });
}

function unpacked(text, ArrayType) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

/** The last place in a rising array whose value is at most this, or -1. */
function lastAtMost(values, value) {
  let [low, high] = [-1, values.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

class Curve {
  constructor(packed) {
    Object.assign(this, packed, { levels: unpacked(packed.levels, Uint8Array) });
  }

  /** The highest value between two times, from 0 to 1, or null if nothing is seen. */
  highest(start, end) {
    const first = Math.floor((start - this.start) / this.step);
    const stop = Math.min(Math.max((end - this.start) / this.step, first + 1), this.levels.length);
    let highest = -1;
    for (let i = Math.max(first, 0); i < stop; i++) {
      if (this.levels[i] !== NO_VALUE && this.levels[i] > highest) highest = this.levels[i];
    }
    return highest < 0 ? null : highest / (NO_VALUE - 1);
  }
}

class Detail {
  constructor(
    { times, aspect = 4 / 3, people, scores, measures = {} },
    ticks = unpacked(times, Uint32Array),
  ) {
    this.aspect = aspect;
    this.ticks = ticks; // tenths of a millisecond at which each frame appears, and the last ends
    this.people = new Map();
    for (const [name, person] of Object.entries(people)) {
      const own = Object.hasOwn(scores, name) ? Object.entries(scores[name]) : [];
      this.people.set(name, {
        frames: unpacked(person.frames, Uint32Array),
        joints: unpacked(person.joints, Int16Array),
        measures: [],
        scores: new Map(own.map(([key, curve]) => [key, new Curve(curve)])),
      });
    }
    this.setMeasures(measures);
  }

  setMeasures(measures) {
    for (const [name, person] of this.people) {
      if (Object.hasOwn(measures, name)) person.measures = measures[name].map((c) => new Curve(c));
    }
  }

  within(frame) {
    return Math.max(0, Math.min(frame, this.ticks.length - 2));
  }

  timeOf(frame) {
    return this.ticks[frame] / 1e4;
  }

  /** The frame on show at a time. */
  frameAt(time) {
    return this.within(lastAtMost(this.ticks, time * 1e4));
  }

  /** A bout holds the frames that appear within it. Its times are rounded to milliseconds. */
  firstFrameOf({ start }) {
    return this.within(lastAtMost(this.ticks, start * 1e4 - 7) + 1);
  }

  lastFrameOf(bout) {
    return Math.max(this.firstFrameOf(bout), this.frameAt(bout.end - 0.0007));
  }

  /** A browser rounds times, and would show the frame before for one that lies on an edge. */
  middleOf(frame) {
    return (this.timeOf(frame) + this.timeOf(frame + 1)) / 2;
  }

  /** Each joint's [x, y] in fractions of the picture, or null; or null for the whole pose. */
  poseOf(name, frame) {
    const { frames, joints } = this.people.get(name);
    const row = lastAtMost(frames, frame);
    if (row < 0 || this.timeOf(frame) - this.timeOf(frames[row]) > LINGER) return null;
    const count = joints.length / frames.length / 2;
    return Array.from({ length: count }, (_, joint) => {
      const at = 2 * (row * count + joint);
      return joints[at] === UNSEEN ? null : [joints[at] / 1e4, joints[at + 1] / 1e4];
    });
  }
}
