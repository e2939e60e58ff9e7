// What the bridge last said, and this page's own selection.

import { on, request } from "./connection.js";
import { clamped } from "./dom.js";

export const store = {
  table: /** @type {Table} */ (/** @type {unknown} */ (null)),
  song: /** @type {Song} */ (/** @type {unknown} */ (null)),
  status: /** @type {Status} */ (/** @type {unknown} */ (null)),
  statusAt: 0,
  selection: /** @type {Bars | null} */ (null),
};

/** @typedef {"table" | "song" | "status" | "selection"} Topic */
/** @type {[Topic[], () => void][]} */
const watchers = [];
let isComplete = false;

/** `show` is first called once the table, the song and the status have all come.
 * @param {Topic[]} topics @param {() => void} show */
export function watch(topics, show) {
  watchers.push([topics, show]);
}

/** @param {Topic} topic */
function changed(topic) {
  if (!store.table || !store.song || !store.status) return;
  const isFirst = !isComplete;
  isComplete = true;
  for (const [topics, show] of watchers) if (isFirst || topics.includes(topic)) show();
}

/** @param {string} base64 */
function numbers(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Float32Array(bytes.buffer);
}

on("table", (table) => {
  store.table = table;
  changed("table");
});

on("song", (song) => {
  const notes = Object.fromEntries(Object.entries(song.notes).map(([part, own]) => [part, numbers(own)]));
  const isAnother = song.tune !== store.song?.tune;
  store.song = { ...song, notes, beats: numbers(song.beats), barLines: numbers(song.barLines) };
  if (isAnother || (store.selection && store.selection[1] > song.bars)) select(null);
  changed("song");
});

on("status", (status) => {
  store.status = { ...status, fresh: numbers(status.fresh) };
  store.statusAt = performance.now();
  changed("status");
});

/** @param {Bars | null} bars */
export function select(bars) {
  store.selection = bars;
  changed("selection");
}

/** From one bar to another, both included. @param {number} one @param {number} other */
export function selectBetween(one, other) {
  const last = store.song.bars - 1;
  if (last >= 0) select([clamped(Math.min(one, other), 0, last), clamped(Math.max(one, other), 0, last) + 1]);
}

/** A control of the table, confined to the selection. @param {string} control @param {unknown[]} values */
export function send(control, ...values) {
  request({ control, values, bars: store.selection });
}

/** @param {number} bar */
export function settingsAt(bar) {
  return store.song.settings.findLast((own) => own.bar <= bar) ?? store.song.settings[0];
}

/** Those of the selection, else of where the song is. */
export const shownSettings = () => settingsAt(store.selection?.[0] ?? store.status.bar);

/** @param {Section} section @returns {Bars} */
export function barsOf(section) {
  return [section.bar, store.song.sections.find((own) => own.bar > section.bar)?.bar ?? store.song.bars];
}

/** @param {Bars} bars */
export const barsText = ([first, end]) => (end - first > 1 ? `Bars ${first + 1}–${end}` : `Bar ${end}`);
