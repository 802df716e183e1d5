// The keyboard.

import { byId, setTerms } from "./dom.js";
import { confirm, mark, name, reject, takeBack, undo } from "./editing.js";
import { select, store } from "./store.js";
import { zoom } from "./timeline.js";
import { step, stepFrames, stepSeconds } from "./viewer.js";

const click = (id) => () => byId(id).click();
const move = (direction) => (event) => (event.shiftKey ? stepSeconds : stepFrames)(direction);

// What the list of keys shows, what it says of them, and what each does.
const VIEWING = [
  [
    "N, P",
    "the next or the previous bout, across recordings",
    { n: () => step(1), p: () => step(-1) },
  ],
  ["Space", "play or pause", { " ": click("play") }],
  ["L", "loop the bout", { l: click("loop") }],
  ["←, →", "a frame, or with Shift a second", { arrowleft: move(-1), arrowright: move(1) }],
  [
    "+, −, 0",
    "zoom, as Ctrl and the wheel do",
    { "+": () => zoom(1 / 3), "=": () => zoom(1 / 3), "-": () => zoom(3), 0: click("zoom-all") },
  ],
  ["Esc", "let go of the bout and the marks", { escape: () => select(null) }],
];
const EDITING = [
  ["S, E", "mark a start and an end", { s: () => mark("start"), e: () => mark("end") }],
  [
    "1 to 9",
    "relabel the bout and move on. With Enter, a number also names a marked span.",
    Object.fromEntries([..."123456789"].map((key, i) => [key, () => name(store.labels[i])])),
  ],
  ["Y, X", "confirm or reject the bout, and move on", { y: confirm, x: reject }],
  [
    "Delete",
    "take back what you decided about the bout",
    { delete: takeBack, backspace: takeBack },
  ],
  ["U, Ctrl+Z", "undo", { u: undo }],
];

export function startKeys() {
  const rows = store.editable ? [...VIEWING, ...EDITING] : VIEWING;
  const actions = new Map(rows.flatMap(([, , byKey]) => Object.entries(byKey)));
  setTerms(byId("keys"), rows);
  addEventListener("keydown", (event) => {
    const { target } = event;
    const withControl = event.ctrlKey || event.metaKey;
    let key = event.key.toLowerCase();
    // On a keyboard of another script, a letter's key counts by its place.
    if (/^Key/.test(event.code) && !/^[a-z]$/.test(key)) key = event.code.slice(3).toLowerCase();
    const isTyping = target.matches("input:not([type=checkbox], [type=range], [type=file])");
    if (isTyping && key === "escape") return target.blur();
    if (isTyping) return undefined;
    if (key === " " && target.matches("summary, button:focus-visible, input:focus-visible"))
      return undefined;
    if (withControl) key = key === "z" && !event.shiftKey ? "u" : "";
    if (!actions.has(key) || event.altKey) return undefined;
    event.preventDefault();
    if (target.matches("button, select, input")) target.blur();
    return actions.get(key)(event);
  });
}
