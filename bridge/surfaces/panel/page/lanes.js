// The lanes of sections and chords, and selecting bars with the pointer.

import { editChord } from "./chord-editor.js";
import { drag, find, make, setText } from "./dom.js";
import { editSection } from "./section-editor.js";
import { barsOf, select, selectBetween, send, store } from "./store.js";
import { barAtX, barX, onPaint, roll, stretchOver, visibleBars, xOf } from "./timeline.js";

const NARROWEST_CHORD = 30; // pixels a bar
const PAGE = 16; // bars; the chords' buttons are made for whole pages, and not for each step of a scroll

const selection = find("#selection");
/** @type {number | null} The first bar of the section whose edge is being dragged. */
let dragged = null;

/**
 * A lane has a button for each of some bars. Buttons are kept, or a click would be lost whenever the band changes.
 * @param {HTMLElement} element
 * @param {(bar: number) => HTMLElement} create
 * @param {(button: HTMLElement, bar: number) => void} update
 */
function lane(element, create, update) {
  /** @type {Map<number, HTMLElement>} */
  let buttons = new Map();
  return (/** @type {number[]} */ bars) => {
    const before = buttons;
    buttons = new Map(bars.map((bar) => [bar, before.get(bar) ?? create(bar)]));
    for (const [bar, button] of before) if (!buttons.has(bar)) button.remove();
    for (const [index, [bar, button]] of [...buttons].entries()) {
      if (!before.has(bar)) element.insertBefore(button, element.children[index] ?? null);
      update(button, bar);
    }
  };
}

/** @param {number} bar */
const sectionAt = (bar) => store.song.sections.findLast((own) => own.bar <= bar) ?? store.song.sections[0];

/** @param {number} first */
function sectionButton(first) {
  const edge = make("span", { className: "edge", title: "Drag to move where it begins" });
  const button = make("button", { type: "button", tabIndex: -1, title: "Click again to edit" });
  button.append(edge, make("span", { className: "name" }));
  button.addEventListener("click", (event) => {
    if (event.target === edge) return;
    const section = sectionAt(first);
    if (String(store.selection) === String(barsOf(section))) editSection(section, barAtX(xOf(event)));
    else select(barsOf(section));
  });
  edge.addEventListener("pointerdown", (press) => {
    const [, end] = barsOf(sectionAt(first));
    let bar = first;
    /** @param {PointerEvent} event */
    const move = (event) => {
      dragged = first;
      bar = Math.min(barAtX(xOf(event) + (barX(first + 1) - barX(first)) / 2), end - 1);
      stretchOver(button, barX(bar), barX(end));
    };
    drag(press, move, () => {
      dragged = null;
      stretchOver(button, barX(first), barX(end));
      if (bar !== first) send("move", first + 1, bar + 1);
    });
  });
  return button;
}

const showSections = lane(find("#sections"), sectionButton, (button, bar) => {
  const section = sectionAt(bar);
  button.dataset.kind = section.kind;
  setText(find(".name", HTMLElement, button), section.name);
  if (bar !== dragged) stretchOver(button, barX(bar), barX(barsOf(section)[1]));
});

/** @param {number} bar */
function chordButton(bar) {
  const button = make("button", { type: "button", tabIndex: -1, onclick: () => editChord(bar) });
  button.dataset.bar = String(bar + 1);
  return button;
}

/** A chord's name, and a slash for each further share of the bar that it holds. @param {string} held */
function chordName(held) {
  const [name, ...slashes] = held.split(" ");
  const span = make("span", {}, name);
  span.style.flexGrow = String(1 + slashes.length);
  return span;
}

const showChords = lane(find("#chords"), chordButton, (button, bar) => {
  const [text, isUsers] = store.song.chords[bar];
  if (button.title !== text) button.replaceChildren(...(text.match(/[^ /]\S*( \/)*/g) ?? []).map(chordName));
  button.title = text;
  button.classList.toggle("users", isUsers);
  stretchOver(button, barX(bar), barX(bar + 1));
});

onPaint(() => {
  const { song } = store;
  const [from, to] = visibleBars();
  const [first, end] = [from - (from % PAGE), Math.min(to - (to % PAGE) + PAGE, song.bars)];
  const hasChords = barX(2) - barX(1) >= NARROWEST_CHORD;
  const starts = song.sections.map((own) => own.bar);
  showSections(starts.filter((bar, index) => bar < end && (starts[index + 1] ?? song.bars) > first));
  showChords(Array.from({ length: hasChords ? end - first : 0 }, (_, bar) => first + bar));
  selection.hidden = !store.selection;
  if (store.selection) stretchOver(selection, barX(store.selection[0]), barX(store.selection[1]));
});

find("#ruler").addEventListener("click", (event) => send("locate", barAtX(xOf(event)) + 1));

find("#notes").addEventListener("pointerdown", (press) => {
  if (press.button) return;
  const [bar, before] = [barAtX(xOf(press)), store.selection];
  /** @param {PointerEvent} event */
  const extend = (event) => {
    const { left, right } = roll.getBoundingClientRect();
    roll.scrollLeft += Math.min(event.clientX - left, 0) + Math.max(event.clientX - right, 0);
    selectBetween(bar, barAtX(xOf(event)));
  };
  drag(press, extend, (moved) => {
    if (moved) return;
    if (press.shiftKey && before) selectBetween(Math.min(bar, before[0]), Math.max(bar, before[1] - 1));
    else if (bar >= store.song.bars || String(before) === String([bar, bar + 1])) select(null);
    else selectBetween(bar, bar);
  });
});
