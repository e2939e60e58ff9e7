// The keyboard.

import { editChord } from "./chord-editor.js";
import { show } from "./dialogs.js";
import { clamped, find, make } from "./dom.js";
import { playKey, toggleKeys } from "./keys.js";
import { editSection } from "./section-editor.js";
import { barsOf, select, selectBetween, send, store } from "./store.js";
import { roll, scrollToBar, showWholeSong, zoom } from "./timeline.js";
import { playOrStop, rewind, toggleLoop } from "./transport.js";

const currentBar = () => store.selection?.[0] ?? Math.min(store.status.bar, store.song.bars - 1);
const currentSection = () => store.song.sections.findLast((own) => own.bar <= currentBar());
const showHelp = () => show(find("#help-dialog", HTMLDialogElement));
let anchor = 0; // the end of the selection that stays when Shift extends it

/** @param {number} step @param {boolean} extending */
function moveSelection(step, extending) {
  const { selection } = store;
  if (!selection) return selectBetween(currentBar(), currentBar());
  const [first, last] = [selection[0], selection[1] - 1];
  if (anchor !== last) anchor = first;
  const moving = extending ? (anchor === first ? last : first) : step > 0 ? last : first;
  const bar = clamped(moving + step, 0, store.song.bars - 1);
  if (!extending) anchor = bar;
  selectBetween(anchor, bar);
  scrollToBar(bar);
}

/** @param {number} step */
function selectSection(step) {
  const { sections } = store.song;
  const here = currentSection();
  if (!here) return;
  const isSelected = String(barsOf(here)) === String(store.selection);
  const section = sections[clamped(sections.indexOf(here) + (isSelected ? step : 0), 0, sections.length - 1)];
  select(barsOf(section));
  scrollToBar(section.bar);
}

function editCurrentSection() {
  const section = currentSection();
  if (section) editSection(section, currentBar());
}

/** @type {[keys: string[], shown: string, meaning: string, action: (event: KeyboardEvent) => unknown][]} */
const SHORTCUTS = [
  [[" "], "Space", "Play or stop", playOrStop],
  [["home"], "Home", "Go to the start", rewind],
  [["g"], "G", "Go to the selection", () => send("locate", Math.max(currentBar(), 0) + 1)],
  [["l"], "L", "Loop the selection", toggleLoop],
  [
    ["arrowleft", "arrowright"],
    "← →",
    "Select a bar; with Shift, more",
    (event) => moveSelection(event.key === "ArrowLeft" ? -1 : 1, event.shiftKey),
  ],
  [["arrowup", "arrowdown"], "↑ ↓", "Select a section", (event) => selectSection(event.key === "ArrowUp" ? -1 : 1)],
  [["escape"], "Esc", "Select nothing, so that changes act on the whole song", () => select(null)],
  [["enter"], "Enter", "Edit the bar's chord", () => store.song.bars && editChord(currentBar())],
  [["n"], "N", "Edit the section", editCurrentSection],
  [["r"], "R", "Reroll", () => send("reroll")],
  [["+", "=", "-"], "+ −", "Zoom; also Ctrl and the wheel", (event) => zoom(event.key === "-" ? 1 / 1.5 : 1.5)],
  [["0"], "0", "Show the whole song", showWholeSong],
  [["m"], "M", "Play the melody on the keys", toggleKeys],
  [
    ["ctrl z", "ctrl y"],
    "Ctrl Z",
    "Undo; with Shift, redo",
    (event) => send(event.shiftKey || event.key === "y" ? "redo" : "undo"),
  ],
  [["?"], "?", "Show this list", showHelp],
];

/** A field has all keys, a fader its arrows, and a button Enter and Space. @param {KeyboardEvent} event */
function belongsToWidget({ target, key }) {
  if (target instanceof HTMLInputElement && target.type === "range") return /^(Arrow|Home|End|Page)/.test(key);
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return key !== "Escape";
  return target instanceof Element && target.matches("button, summary") && (key === "Enter" || key === " ");
}

addEventListener("keydown", (event) => {
  if (!store.song || event.altKey || document.querySelector("dialog[open]") || belongsToWidget(event)) return;
  if (event.key === "Escape" && event.target instanceof HTMLInputElement) return roll.focus();
  const key = (event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key.toLowerCase();
  if (!key.startsWith("ctrl ") && playKey(event)) return event.preventDefault();
  const [, , , action] = SHORTCUTS.find(([keys]) => keys.includes(key)) ?? [];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) action(event);
});

// After a click, Space must play and not press that button again.
addEventListener("click", ({ detail }) => {
  if (detail && document.activeElement?.matches("#app :is(button, summary)")) roll.focus({ preventScroll: true });
});

find("#help").addEventListener("click", showHelp);
for (const [, shown, meaning] of SHORTCUTS) find("#shortcuts").append(make("dt", {}, shown), make("dd", {}, meaning));
