// The button that teaches, its progress, and how well each class does.

import { request } from "./api.js";
import { add, addText, byId, grouped, setNotes } from "./dom.js";
import { on, store } from "./store.js";

let classes = {};

function showClasses() {
  const bouts = grouped(
    store.recordings.flatMap((each) => each.bouts),
    (bout) => bout.label,
  );
  const found = Object.entries(classes.accuracy ?? {});
  byId("classes").replaceChildren();
  if (!bouts.size) {
    addText(
      byId("classes"),
      "p",
      "Code about six examples of each behaviour, then teach.",
      "quiet",
    );
    return;
  }
  const table = add(byId("classes"), "table");
  const addRow = (tag, cells) => {
    const row = add(table, "tr");
    for (const cell of cells) addText(row, tag, cell, tag === "th" ? "quiet" : "");
  };
  addRow("th", ["Class", "Examples", "Rejected", "Unchecked", "Found when left out"]);
  for (const label of store.labels) {
    const count = (test) => bouts.get(label).filter(test).length;
    const [, share] = found.find(([key]) => key.slice(key.indexOf("/") + 1) === label) ?? [];
    addRow("td", [
      label,
      count((bout) => bout.checked || bout.state === "blank"),
      count((bout) => bout.state === "rejected"),
      count((bout) => !bout.state && !bout.checked),
      share === undefined ? "not known yet" : `${Math.round(share)}%`,
    ]);
  }
  for (const text of (classes.suspects ?? []).slice(0, 20))
    addText(byId("classes"), "p", text, "quiet");
}

export function startTeaching() {
  on("data", showClasses);
  on("model", (state) => {
    classes = state.classes;
    showClasses();
  });
  on("status", ({ busy, doing }) => {
    byId("progress").textContent = busy ? `${doing || "Working"}…` : "All is saved.";
  });
  byId("teach").onclick = () => {
    byId("progress").textContent = "Teaching…";
    request("teach", {}).catch((error) => setNotes("server", [error.message]));
  };
}
