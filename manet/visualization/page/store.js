// The study, what is chosen in it, and who hears of changes.

const COLOURS = [
  "#2f6fde",
  "#d9730d",
  "#1f9d6b",
  "#c93c5b",
  "#7a52c7",
  "#0e9bb5",
  "#9a7b12",
  "#5d6b7e",
];
const listeners = new Map();

export const store = {
  editable: false,
  recordings: [],
  labels: [], // in the order in which they first came, so that keys and colours stay
  recording: null,
  person: "",
  bout: null,
  marks: {}, // the start and end of a bout that is being coded
  filter: { label: "", person: "", score: 0, mode: "all" },
};

export function on(events, listener) {
  for (const event of events.split(" ")) {
    listeners.set(event, [...(listeners.get(event) ?? []), listener]);
  }
}

export function emit(event, value) {
  for (const listener of listeners.get(event) ?? []) listener(value);
}

export const colourOf = (label) => COLOURS[store.labels.indexOf(label) % COLOURS.length];

/** Take in recordings as the report or the server lists them, from a place in the list on. */
export function setRecordings(pages, first = 0) {
  pages.forEach((page, i) => {
    const recording = Object.assign(store.recordings[first + i] ?? {}, page, { number: first + i });
    recording.bouts = page.people.flatMap((person) =>
      (person.corrected ?? person.bouts).map((row) => boutOf(recording, person.name, row)),
    );
    recording.bouts.sort(byTime);
    store.recordings[first + i] = recording;
  });
  const used = new Set(store.recordings.flatMap(({ bouts }) => bouts.map(({ label }) => label)));
  store.labels = [...new Set([...store.labels, ...[...used].sort()])].filter((x) => used.has(x));
  const before = store.bout;
  store.bout = before?.recording.bouts.find((bout) => !byTime(bout, before)) ?? null;
  if (store.recording) keepPerson();
  emit("data");
}

/** `state` is empty for a bout, or "missed" for a near one, "rejected", or "blank" for none. */
function boutOf(recording, person, row) {
  const [part, label, start, end, score, examples, checked, state = "", rank, decision] = row;
  return {
    recording,
    person,
    part,
    label,
    start,
    end,
    score,
    examples,
    checked,
    state,
    rank,
    decision,
  };
}

/** A strict order, so that stepping through the bouts reaches every one. */
export function byTime(a, b) {
  const byText = (key) => (a[key] < b[key] ? -1 : Number(a[key] > b[key]));
  const byPlace = a.recording.number - b.recording.number || a.start - b.start || a.end - b.end;
  return byPlace || byText("person") || byText("label") || byText("part");
}

const MODES = {
  all: (bout) => !bout.state || bout.state === "blank",
  queue: (bout) => !bout.checked && !bout.decision,
  unchecked: (bout) => !bout.state && !bout.checked,
  checked: (bout) => bout.checked,
  rejected: (bout) => bout.state === "rejected",
};

export function passes(bout) {
  const { label, person, score, mode } = store.filter;
  const isChosen = (!label || bout.label === label) && (!person || bout.person === person);
  return isChosen && (bout.score ?? 1) >= score && MODES[mode](bout);
}

/** The queue has first those that the model asks about, and then the lowest scores. */
function byDoubt(a, b) {
  return (a.rank ?? 1e9) - (b.rank ?? 1e9) || a.score - b.score || byTime(a, b);
}

const order = () => (store.filter.mode === "queue" ? byDoubt : byTime);

/** The bouts of all recordings that pass the filter, in the order that they are stepped through. */
export function listed() {
  return store.recordings.flatMap(({ bouts }) => bouts.filter(passes)).sort(order());
}

/** The bout after another, or after a time in this recording; with a step of -1, before it. */
export function neighbour(step, from, time) {
  const bouts = step > 0 ? listed() : listed().reverse();
  if (!from && store.filter.mode === "queue") return bouts[0];
  const here = from ?? { recording: store.recording, start: time, end: -step * Infinity };
  return bouts.find((bout) => step * order()(bout, here) > 0);
}

export function openRecording(recording) {
  if (recording === store.recording) return;
  Object.assign(store, { recording, bout: null, marks: {} });
  keepPerson();
  emit("recording");
}

export function choosePerson(name) {
  store.person = name;
  emit("choice");
}

export function select(bout, { play = false } = {}) {
  if (bout) openRecording(bout.recording);
  Object.assign(store, { bout, person: bout?.person ?? store.person, marks: {} });
  emit("choice");
  if (bout) emit("bout", { play });
}

function keepPerson() {
  const names = store.recording.people.map(({ name }) => name);
  if (!names.includes(store.person)) store.person = names[0] ?? "";
}
