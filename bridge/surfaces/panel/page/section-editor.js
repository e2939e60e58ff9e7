// Naming, splitting, joining and moving one section.

import { request } from "./connection.js";
import { showNear } from "./dialogs.js";
import { clamped, find, make, onEnter } from "./dom.js";
import { barsOf, barsText, select, store } from "./store.js";
import { barX, roll } from "./timeline.js";

const dialog = find("#section-editor", HTMLDialogElement);
const [name, start, splitAt] = ["name", "start", "split-at"].map((id) => find(`#section-${id}`, HTMLInputElement));
/** @type {Section} */
let section;

/** @param {Section} chosen @param {number} bar where it would be split */
export function editSection(chosen, bar) {
  section = chosen;
  const [first, end] = barsOf(section);
  select([first, end]);
  find("#section-bars").textContent = barsText([first, end]);
  Object.assign(name, { value: section.name, maxLength: store.table.controls.mark.longest });
  start.value = String(first + 1);
  splitAt.value = String(clamped(bar > first ? bar : (first + end) >> 1, first + 1, end - 1) + 1);
  find("#section-split", HTMLButtonElement).disabled = end - first < 2;
  find("#section-join").hidden = section.bar === store.song.sections[0].bar;
  const chip = (/** @type {string} */ text) => make("button", { type: "button", onclick: () => rename(text) }, text);
  find("#section-names").replaceChildren(...store.table.sectionNames.map(chip));
  const x = roll.getBoundingClientRect().left + Math.max(barX(first) - roll.scrollLeft, 0);
  showNear(dialog, x, find("#sections").getBoundingClientRect().bottom);
  name.select();
}

/** @param {string} control @param {unknown[]} values */
const change = (control, ...values) => request({ control, values, confirm: true });
/** @param {string} text */
const rename = (text) => change("mark", section.bar + 1, text);
const split = () => change("mark", splitAt.value, name.value.trim() || section.name);

onEnter(name, () => name.value.trim() && rename(name.value));
onEnter(start, () => change("move", section.bar + 1, start.value));
onEnter(splitAt, split);
find("#section-split").addEventListener("click", split);
find("#section-join").addEventListener("click", () => rename(""));
dialog.addEventListener("close", () => roll.focus());
