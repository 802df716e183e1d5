// Building the page. Whatever comes from a user is only ever set as text.

export const byId = (id) => document.getElementById(id);

export function add(parent, tag, properties = {}) {
  return Object.assign(parent.appendChild(document.createElement(tag)), properties);
}

export function addText(parent, tag, text, className = "") {
  return add(parent, tag, { textContent: text, className, dir: "auto" });
}

/** Give a select these [value, text] pairs, and keep its choice if that is among them. */
export function setOptions(select, pairs) {
  const chosen = select.value;
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value)));
  if (pairs.some(([value]) => String(value) === chosen)) select.value = chosen;
}

export function setTerms(list, pairs) {
  list.replaceChildren();
  for (const [term, meaning] of pairs) {
    addText(list, "dt", term, "quiet");
    addText(list, "dd", meaning);
  }
}

/** A canvas's context, cleared, in CSS pixels and sharp on any screen. */
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return { context, width, height };
}

export function clockText(seconds, digits = 1) {
  const time = Number(seconds.toFixed(digits));
  const rest = (time % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(time / 3600), Math.floor(time / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const notes = new Map();

/** Show these notes in place of the source's earlier ones. */
export function setNotes(source, texts) {
  if (String(notes.get(source) ?? "") === String(texts)) return;
  notes.set(source, texts);
  byId("notes").replaceChildren();
  for (const text of new Set([...notes.values()].flat())) addText(byId("notes"), "p", text, "note");
}
