// Starts the page: as a report from the data in it, or under `manet review` from the server's.

import { loadState, watch } from "./api.js";
import "./bout.js";
import { byId, setNotes, setOptions, setTerms } from "./dom.js";
import { startEditing } from "./editing.js";
import { startKeys } from "./keys.js";
import { startNaming } from "./people.js";
import { emit, on, openRecording, passes, select, setRecordings, store } from "./store.js";
import { startTeaching } from "./teaching.js";
import { step } from "./viewer.js";

function listRecordings() {
  const pairs = store.recordings.map(({ number, name, bouts }) => [
    number,
    `${name} (${bouts.filter(passes).length})`,
  ]);
  const list = byId("recordings");
  if (list.length !== pairs.length) setOptions(list, pairs);
  for (const [number, text] of pairs) list.options[number].textContent = text;
}

function listChoices() {
  const people = new Set(store.recordings.flatMap((each) => each.people.map(({ name }) => name)));
  const pairs = (names) => [["", "all"], ...names.map((name) => [name, name])];
  setOptions(byId("label-filter"), pairs(store.labels));
  setOptions(byId("person-filter"), pairs([...people].sort()));
  readFilter();
}

function readFilter() {
  const [label, person, score] = ["label", "person", "score"].map((x) => byId(`${x}-filter`).value);
  store.filter = { label, person, score: Number(score), mode: byId("mode").value };
}

on("data", listChoices);
on("data filter", listRecordings);
on("model", ({ settings }) => setTerms(byId("settings"), Object.entries(settings)));
on("recording", () => {
  byId("recordings").value = store.recording.number;
  history.replaceState(null, "", `#${encodeURIComponent(store.recording.name)}`);
});

byId("recordings").onchange = ({ target }) => openRecording(store.recordings[target.value]);
for (const id of ["label-filter", "person-filter", "score-filter", "mode"]) {
  byId(id).onchange = () => {
    readFilter();
    emit("filter");
    if (id === "mode" && store.filter.mode === "queue" && !step(1, null)) select(null);
  };
}

const data = JSON.parse(byId("data").textContent);
store.editable = Boolean(data.editable);
document.body.classList.toggle("editable", store.editable);
startKeys();
if (store.editable) {
  for (const start of [startEditing, startTeaching, startNaming]) start();
  await loadState().catch((error) => setNotes("server", [error.message]));
  watch();
} else {
  for (const option of document.querySelectorAll("option.editing")) option.remove();
  setRecordings(data.recordings);
  setNotes("study", data.notes);
  emit("model", data);
}
const named = store.recordings.find(({ name }) => `#${encodeURIComponent(name)}` === location.hash);
if (store.recordings.length) openRecording(named ?? store.recordings[0]);
