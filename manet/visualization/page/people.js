// Naming a recording's people from their pictures. Ids with one name become one person.

import { inTurn, loadState, request } from "./api.js";
import { add, addText, byId, clockText, setNotes } from "./dom.js";
import { on, store } from "./store.js";

function showPeople() {
  const form = byId("people");
  form.replaceChildren();
  if (!byId("people-box").open) return;
  const { recording } = store;
  addText(form, "p", "Give several ids one name to make them one person.", "quiet");
  for (const { name, ids } of recording.people) {
    for (const [id, first, last] of ids) {
      const card = add(form, "label");
      add(card, "img", { loading: "lazy", alt: "", src: `picture/${recording.number}/${id}` });
      addText(card, "p", `Id ${id}, ${clockText(first)} to ${clockText(last)}`, "quiet");
      const value = name === String(id) ? "" : name;
      add(card, "input", { name: id, defaultValue: value, placeholder: "Name", dir: "auto" });
    }
  }
  addText(add(form, "p"), "button", "Save names");
  form.onsubmit = (event) => {
    event.preventDefault();
    const changed = [...form.querySelectorAll("input")].filter((x) => x.value !== x.defaultValue);
    inTurn(async () => {
      await request(
        `names/${recording.number}`,
        Object.fromEntries(changed.map((x) => [x.name, x.value])),
      );
      await loadState();
    }).then(
      () => setNotes("edit", []),
      (error) => setNotes("edit", [`Not saved. ${error.message}`]),
    );
  };
}

export function startNaming() {
  byId("people-box").ontoggle = showPeople;
  on("recording", showPeople);
  on("edition", () => {
    const inputs = [...byId("people").querySelectorAll("input")];
    if (!inputs.includes(document.activeElement)) showPeople();
  });
}
