// Hearing and choosing the chords of one bar.

import { on, request } from "./connection.js";
import { showNear } from "./dialogs.js";
import { find, make, onEnter } from "./dom.js";
import { select, send, store } from "./store.js";
import { barX, roll } from "./timeline.js";

const dialog = find("#chord-editor", HTMLDialogElement);
const field = find("#chord-text", HTMLInputElement);
const suggestions = find("#suggestions");
const hearButton = find("#chord-hear", HTMLButtonElement);
let bar = 0;
/** @type {Bars | null} It comes back, or the next change of style would reach only the one bar. */
let selectionBefore = null;

/** @param {number} chosen */
export function editChord(chosen) {
  bar = chosen;
  const [text, isUsers] = store.song.chords[bar];
  selectionBefore = store.selection;
  select([bar, bar + 1]);
  find("#chord-bar").textContent = `Bar ${bar + 1}`;
  find("#chord-auto").hidden = !isUsers;
  field.value = text;
  hearButton.disabled = store.status.rolling;
  suggestions.replaceChildren();
  const { left } = roll.getBoundingClientRect();
  showNear(dialog, left + barX(bar) - roll.scrollLeft, find("#chords").getBoundingClientRect().bottom);
  field.select();
  send("suggest", bar + 1);
}

/** The bar line makes several chords share the one bar. @param {string} text */
function choose(text) {
  const values = [text.trim() ? `${bar + 1}: | ${text}` : "auto"];
  request({ control: "chords", values, bars: [bar, bar + 1], confirm: true });
}

/** @param {string} text */
const hear = (text) => send("audition", bar + 1, text);

on("suggestions", (answer) => {
  if (answer.bar !== bar) return;
  const rows = answer.names.map((name) => {
    const listen = /** @type {HTMLButtonElement} */ (hearButton.cloneNode(true));
    Object.assign(listen, { id: "", ariaLabel: `Hear ${name}`, onclick: () => hear(name) });
    return make(
      "div",
      { className: "row" },
      make("button", { type: "button", onclick: () => choose(name) }, name),
      listen,
    );
  });
  suggestions.replaceChildren(make("h3", {}, "Also fits"), ...rows);
});

onEnter(field, () => choose(field.value));
hearButton.addEventListener("click", () => hear(field.value));
find("#chord-auto").addEventListener("click", () => choose(""));
dialog.addEventListener("close", () => {
  if (!dialog.open) select(selectionBefore);
  roll.focus();
});
