// Coding and correcting. Each edit is saved before the page shows it.

import { inTurn, request, takeState } from "./api.js";
import { addText, byId, clockText, setNotes, setOptions } from "./dom.js";
import {
  choosePerson,
  colourOf,
  emit,
  neighbour,
  on,
  openRecording,
  select,
  store,
} from "./store.js";
import { player, step } from "./viewer.js";

const UNDO = `undo ${location.pathname}`; // kept across a reload
const SHORTEST_REST = 1; // seconds of a model's bout that could outlive a decision
const undoable = JSON.parse(sessionStorage.getItem(UNDO) ?? "[]");

/** A row of coding.csv. It names the person by the id seen then, which no renaming changes. */
function rowOf({ recording, person, label, start, end, part = "" }, isRejected = false) {
  const { ids } = recording.people.find(({ name }) => name === person);
  const [id] = ids.find(([, first, last]) => first < end && last > start) ?? ids[0];
  return [recording.name, String(id), label, start, end, part, isRejected];
}

/** Resolves to whether the edit was saved. */
async function send(recording, { add = [], remove = [] }, isUndo = false) {
  try {
    const answer = await request(`edit/${recording.number}`, {
      add,
      remove: remove.filter(Boolean),
    });
    if (isUndo) undoable.pop();
    else undoable.push({ number: recording.number, ...answer.undo });
    sessionStorage.setItem(UNDO, JSON.stringify(undoable.slice(-500)));
    takeState(answer, recording.number);
    setNotes("edit", []);
    return true;
  } catch (error) {
    setNotes("edit", [`Not saved. ${error.message}`]);
    return false;
  }
}

/** Keys that come faster than the server answers each act on the bout that is chosen by then. */
function decide(editOf) {
  return inTurn(async () => {
    const { bout } = store;
    if (!bout || !(await send(bout.recording, editOf(bout)))) return;
    const next = neighbour(1, bout);
    // A relabelled bout may come next itself.
    if (!step(1, next?.checked && isSameSpan(next, bout) ? next : bout)) select(null);
  });
}

export const confirm = () => decide((bout) => ({ add: [rowOf(bout)], remove: [bout.decision] }));

export const reject = () =>
  decide((bout) => ({ add: [rowOf(bout, true)], remove: [bout.decision] }));

function relabel(label) {
  return decide((bout) => {
    const isSlip = label === bout.label || bout.checked; // A coder's own slip is no model's mistake.
    const add = [rowOf({ ...bout, label, part: "" }), ...(isSlip ? [] : [rowOf(bout, true)])];
    return { add, remove: [bout.decision] };
  });
}

const isSameSpan = (a, b) =>
  ["recording", "person", "start", "end"].every((key) => a[key] === b[key]);

/** A relabelled bout is two rows: its new label, and the rejection of its old one. */
export function takeBack() {
  return inTurn(async () => {
    const { bout } = store;
    if (!bout?.decision) return;
    const isOldLabel = (other) =>
      bout.checked && other.state === "rejected" && isSameSpan(other, bout);
    const rows = [bout, ...bout.recording.bouts.filter(isOldLabel)].map(({ decision }) => decision);
    await send(bout.recording, { remove: rows });
  });
}

export function undo() {
  return inTurn(async () => {
    const edit = undoable.at(-1);
    if (!edit || !(await send(store.recordings[edit.number], edit, true))) return;
    openRecording(store.recordings[edit.number]);
    const [, , label, start] = edit.add[0] ?? edit.remove.at(-1) ?? [];
    select(boutAt(label, start));
  });
}

function boutAt(label, start) {
  const isIt = (bout) => bout.label === label && Math.abs(bout.start - start) < 0.002;
  const found = store.recording.bouts.filter(isIt);
  return found.find(({ person }) => person === store.person) ?? found[0] ?? null;
}

export function mark(edge) {
  const { detail, frame } = player;
  if (!detail || !store.person) return;
  const marks = { ...store.marks, [edge]: detail.timeOf(edge === "start" ? frame : frame + 1) };
  if (marks.end <= marks.start) delete marks[edge === "start" ? "end" : "start"];
  if (store.bout) select(null);
  store.marks = marks;
  emit("marks");
  if (isMarked()) {
    player.setPlaying(false);
    byId("behaviour").select();
    byId("behaviour").focus();
  }
}

const isMarked = () => store.marks.start !== undefined && store.marks.end !== undefined;

/** Names the marked span, or else relabels the chosen bout. */
export function name(typed) {
  const plain = (text) =>
    text
      .trim()
      .toLowerCase()
      .replace(/[\s_/-]+/g, "_");
  const label = store.labels.find((known) => plain(known) === plain(typed ?? "")) ?? typed?.trim();
  if (!label) return undefined;
  document.activeElement.blur();
  if (!isMarked()) return relabel(label);
  const { recording, person, marks } = store;
  select(null);
  return inTurn(async () => {
    if (await send(recording, { add: [rowOf({ recording, person, label, ...marks })] })) return;
    if (recording === store.recording) store.marks = marks;
    emit("marks");
  });
}

function showControls() {
  if (!store.recording) return;
  setOptions(
    byId("who"),
    store.recording.people.map(({ name }) => [name, `Person ${name}`]),
  );
  byId("who").value = store.person;
  for (const [edge, title] of Object.entries({ start: "Start", end: "End" })) {
    const time = store.marks[edge];
    byId(`mark-${edge}`).textContent =
      time === undefined ? title : `${title} ${clockText(time, 2)}`;
  }
  byId("save").textContent = store.bout ? "Relabel" : "Add";
  byId("save").disabled = !store.bout && !isMarked();
  byId("undo").disabled = !undoable.length;
  byId("verdicts").hidden = !store.bout;
  byId("remove").hidden = !store.bout?.decision;
}

function showLabels() {
  setOptions(
    byId("behaviours"),
    store.labels.map((label) => [label, label]),
  );
  byId("label-keys").replaceChildren();
  store.labels.slice(0, 9).forEach((label, i) => {
    const button = addText(byId("label-keys"), "button", `${i + 1} ${label}`);
    Object.assign(button, { type: "button", onclick: () => name(label) });
    button.style.borderLeft = `5px solid ${colourOf(label)}`;
  });
}

export function startEditing() {
  on("recording choice marks data", showControls);
  on("data", showLabels);
  on("dragged", ({ bout, start, end }) =>
    inTurn(async () => {
      const cutOff = [
        { ...bout, end: start },
        { ...bout, start: end },
      ].filter((rest) => !bout.decision && rest.end - rest.start >= SHORTEST_REST);
      const moved = rowOf({ ...bout, start, end }, bout.state === "rejected");
      const add = [...cutOff.map((rest) => rowOf(rest, true)), moved];
      if (!(await send(bout.recording, { add, remove: [bout.decision] }))) return;
      store.bout = boutAt(bout.label, start);
      emit("choice");
    }),
  );
  byId("who").onchange = ({ target }) => choosePerson(target.value);
  byId("mark-start").onclick = () => mark("start");
  byId("mark-end").onclick = () => mark("end");
  byId("undo").onclick = undo;
  byId("confirm").onclick = confirm;
  byId("reject").onclick = reject;
  byId("remove").onclick = takeBack;
  byId("coder").onsubmit = (event) => {
    event.preventDefault();
    const typed = byId("behaviour").value.trim();
    const isNumber = /^[1-9]$/.test(typed) && !store.labels.includes(typed);
    name((isNumber && store.labels[typed - 1]) || typed);
  };
}
