// The piano roll's picture. Only what is in view is drawn, so a song's length does not matter.

import { ROWS } from "./band.js";
import { clamped, find } from "./dom.js";
import { settingsAt, store } from "./store.js";
import { barAtX, barX, countUpTo, onPaint, pixels, roll, visibleBars } from "./timeline.js";

const NOTE = 4; // numbers
const MARGIN = 7; // pixels above and below a part's notes
const FEWEST_ROWS = { pitched: 16, drums: 7 };
const BAR_NUMBER_ROOM = 44;

const canvas = find("#notes", HTMLCanvasElement);
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const colours = getComputedStyle(document.documentElement);
/** @param {string} name */
const colour = (name) => colours.getPropertyValue(`--${name}`);

/** @typedef {{ rowOf: (pitch: number) => number, rows: number, longest: number }} Range */
/** @type {WeakMap<Float32Array, Range>} */
const ranges = new WeakMap();

/** Drums have a row for each sound that they play. @param {string} part @param {Float32Array} notes @returns {Range} */
function rangeOf(part, notes) {
  const pitches = new Set();
  let longest = 0;
  for (let at = 0; at < notes.length; at += NOTE) {
    longest = Math.max(longest, notes[at + 1]);
    pitches.add(notes[at + 2]);
  }
  if (part === "drums") {
    const sounds = store.table.kit.filter((own) => own.some((pitch) => pitches.has(pitch)));
    const rows = new Map(sounds.flatMap((own, row) => own.map((pitch) => [pitch, row])));
    const count = sounds.length + Number([...pitches].some((pitch) => !rows.has(pitch)));
    return { rowOf: (pitch) => rows.get(pitch) ?? sounds.length, rows: Math.max(count, FEWEST_ROWS.drums), longest };
  }
  const [low, high] = pitches.size ? [Math.min(...pitches), Math.max(...pitches)] : [60, 76];
  const rows = Math.max(high - low + 1, FEWEST_ROWS.pitched);
  const lowest = Math.round((low + high + 1 - rows) / 2);
  return { rowOf: (pitch) => clamped(pitch - lowest, 0, rows - 1), rows, longest };
}

/** @param {string} part @param {number} bar */
function isSilenced(part, bar) {
  const { soloed } = store.status;
  return Boolean(settingsAt(bar).values[`${part}/mute`]) || (soloed.length > 0 && !soloed.includes(part));
}

/** @param {string} part @param {Float32Array} notes @param {Range} range @param {number} top @param {number} height */
function drawNotes(part, notes, range, top, height) {
  const rowHeight = (height - 2 * MARGIN) / range.rows;
  const thickness = clamped(rowHeight - 1, 2, 9);
  const [from, to] = [roll.scrollLeft / pixels(1), (roll.scrollLeft + roll.clientWidth) / pixels(1)];
  const stale = new Set(part === "melody" ? [] : store.song.stale);
  const end = NOTE * countUpTo(notes, to, NOTE);
  let [barEnd, strength] = [-Infinity, 1];
  pen.fillStyle = colour(part);
  for (let at = NOTE * countUpTo(notes, from - range.longest - 1, NOTE); at < end; at += NOTE) {
    const x = pixels(notes[at]);
    const onBeat = x + pixels(0.125); // a note that is played early belongs to its beat
    if (onBeat >= barEnd) {
      const bar = barAtX(onBeat);
      [barEnd, strength] = [barX(bar + 1), isSilenced(part, bar) ? 0.2 : stale.has(bar) ? 0.45 : 1];
    }
    const width = part === "drums" ? clamped(pixels(0.17), 1, 7) : Math.max(pixels(notes[at + 1]) - 1, 1);
    const middle = top + height - MARGIN - (range.rowOf(notes[at + 2]) + 0.5) * rowHeight;
    pen.globalAlpha = strength * Math.min(0.4 + notes[at + 3] / 160, 1);
    pen.fillRect(x, Math.round(middle - thickness / 2), width, Math.round(thickness));
  }
  pen.globalAlpha = 1;
}

/** @param {number} top @param {number} bottom */
function drawGrid(top, bottom) {
  const { beats, bars, sections } = store.song;
  const [first, last] = visibleBars();
  const line = (/** @type {number} */ x, from = top) => pen.fillRect(Math.round(x), from, 1, bottom - from);
  pen.fillStyle = colour("paper");
  pen.fillRect(0, top, barX(bars), bottom - top);
  pen.fillStyle = colour("beat-line");
  if (pixels(1) >= 12) {
    const [from, to] = [first, last].map((bar) => countUpTo(beats, barX(bar) / pixels(1)));
    for (const beat of beats.subarray(from, to)) line(pixels(beat));
  }
  const barWidth = barX(2) - barX(1);
  const numbered = 2 ** Math.max(Math.ceil(Math.log2(BAR_NUMBER_ROOM / barWidth)), 0);
  const lined = barWidth < 10 ? numbered : 1;
  pen.font = `11px ${colours.fontFamily}`;
  for (let bar = first - (first % numbered); bar <= last; bar += lined) {
    pen.fillStyle = colour(sections.some((own) => own.bar === bar) ? "section-line" : "bar-line");
    line(barX(bar));
    if (bar % numbered) continue;
    pen.fillRect(Math.round(barX(bar)), 8, 1, 18);
    pen.fillStyle = colour("faint");
    pen.fillText(String(bar + 1), barX(bar) + 5, 19);
  }
}

onPaint(() => {
  const [width, height] = [roll.clientWidth, roll.clientHeight];
  const [wide, high] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, -roll.scrollLeft * devicePixelRatio, 0);
  pen.clearRect(roll.scrollLeft, 0, width, height);
  const heads = ROWS.map((part) => find(`.head[data-part="${part}"]`));
  drawGrid(heads[0].offsetTop, height);
  for (const [index, part] of ROWS.entries()) {
    const notes = store.song.notes[part];
    const range = ranges.get(notes) ?? rangeOf(part, notes);
    const top = heads[index].offsetTop;
    const room = Math.min(heads[index].offsetHeight, height - top);
    ranges.set(notes, range);
    pen.fillStyle = colour("line");
    pen.fillRect(roll.scrollLeft, top, width, 1);
    drawNotes(part, notes, range, top, room);
    if (part === "melody") drawNotes(part, store.status.fresh, range, top, room);
  }
});
