// Talking to `manet review`, and keeping the page level with it. A report uses none of this.

import { forgetDetails } from "./detail.js";
import { setNotes } from "./dom.js";
import { emit, setRecordings, store } from "./store.js";

const STOPPED =
  "The server has stopped. Your work so far is saved: run `manet review` again, and open its new address.";
let version = null;
let edition = null;
let turn = Promise.resolve();

/** Resolves to the answer, or throws an error that says why not. With a body, it posts. */
export async function request(path, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 404) throw new Error(STOPPED);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Edits and loads take turns, so that an older state never replaces a newer one. */
export function inTurn(work) {
  const result = turn.then(work);
  turn = result.catch(() => {});
  return result;
}

/** Takes in the whole state, or that of the one recording with this number. */
export function takeState(state, number) {
  if (number === undefined || state.before === version) version = state.version;
  if (number === undefined && state.edition !== edition) forgetDetails();
  store.labels = [...new Set([...store.labels, ...state.labels])];
  setRecordings(state.recordings, number);
  setNotes("study", state.notes);
  if (number !== undefined) return;
  emit("model", state);
  if (edition !== null && state.edition !== edition) emit("edition");
  edition = state.edition;
}

export const loadState = async () => takeState(await request("state"));

/** Whatever changes, be it from another tab, a spreadsheet or teaching, shows within a second. */
export async function watch() {
  try {
    const status = await request("status");
    await inTurn(() => status.version !== version && loadState());
    setNotes("server", status.errors);
    emit("status", status);
  } catch (error) {
    setNotes("server", [error.message]);
  }
  setTimeout(watch, 700);
}
