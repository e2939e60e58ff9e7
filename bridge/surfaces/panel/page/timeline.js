// Between the song's time and the roll's pixels: zoom and scroll.

import { clamped, find, oncePerFrame } from "./dom.js";
import { store } from "./store.js";

const CLOSEST = 120; // pixels a quarter note
const FARTHEST = 0.02;
const READABLE_BAR = 72; // pixels, in which two chords fit

export const roll = find("#roll");
const sheet = find("#sheet");
/** @type {(() => void)[]} */
const painters = [];
let scale = 20;

export const repaint = oncePerFrame(() => {
  if (store.song && store.status) for (const paint of painters) paint();
});

/** @param {() => void} paint */
export const onPaint = (paint) => painters.push(paint);

/** How many of the rising numbers, which lie `stride` apart, are at most `value`.
 * @param {Float32Array} numbers @param {number} value */
export function countUpTo(numbers, value, stride = 1) {
  let [low, high] = [0, numbers.length / stride];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle * stride] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {number} quarters */
export const pixels = (quarters) => quarters * scale;
/** @param {number} bar */
export const barX = (bar) => pixels(store.song.barLines[clamped(bar, 0, store.song.barLines.length - 1)]);
/** @param {number} x */
export const barAtX = (x) => Math.max(countUpTo(store.song.barLines, x / scale) - 1, 0);
/** @param {MouseEvent} event */
export const xOf = (event) => event.clientX - sheet.getBoundingClientRect().left;

/** @returns {Bars} */
export const visibleBars = () => [barAtX(roll.scrollLeft), barAtX(roll.scrollLeft + roll.clientWidth) + 1];

/** @param {HTMLElement} element @param {number} left @param {number} right */
export function stretchOver(element, left, right) {
  element.style.left = `${left}px`;
  element.style.width = `${right - left}px`;
}

export function resize() {
  sheet.style.width = `${barX(Infinity)}px`;
  repaint();
}

/** What lies `x` pixels from the roll's left edge stays there. @param {number} factor */
export function zoom(factor, x = roll.clientWidth / 2) {
  const quarters = (roll.scrollLeft + x) / scale;
  scale = clamped(scale * factor, Math.max(Math.min(fittingScale(), readableScale()), FARTHEST), CLOSEST);
  resize();
  roll.scrollLeft = pixels(quarters) - x;
}

const readableScale = () => READABLE_BAR / (store.song.barLines[2] - store.song.barLines[1]);
const fittingScale = () => (roll.clientWidth - 12) / store.song.barLines[Math.max(store.song.bars, 8)];

export function showWholeSong() {
  zoom(fittingScale() / scale);
  roll.scrollLeft = 0;
}

export function showBeginning() {
  const almostFits = fittingScale() > 0.6 * readableScale();
  zoom((almostFits ? fittingScale() : readableScale()) / scale);
  roll.scrollLeft = 0;
}

/** @param {number} bar */
export function scrollToBar(bar) {
  roll.scrollLeft = clamped(roll.scrollLeft, barX(bar + 2) - roll.clientWidth, barX(bar - 1));
}

roll.addEventListener("scroll", repaint);
new ResizeObserver(repaint).observe(roll);
roll.addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey; // so does a pinch
  if (!zooms && Math.abs(event.deltaX) >= Math.abs(event.deltaY)) return;
  event.preventDefault();
  if (zooms) zoom(Math.exp(-clamped(event.deltaY, -40, 40) / 150), xOf(event) - roll.scrollLeft);
  else roll.scrollLeft += event.deltaY;
});
find("#zoom-in").addEventListener("click", () => zoom(1.5));
find("#zoom-out").addEventListener("click", () => zoom(1 / 1.5));
find("#zoom-fit").addEventListener("click", showWholeSong);
