// The computer's keys as a piano, laid out as DAWs have them.

import { clamped, find, make } from "./dom.js";
import { showStart } from "./opening.js";
import { send, store } from "./store.js";

const LETTERS = "AWSEDFTGYHUJKOLP"; // by their place on the keyboard, whatever its language
const BLACK = "WETYUOP";
const OCTAVE_KEYS = /** @type {Record<string, number>} */ ({ KeyZ: -12, KeyX: 12 });
const VELOCITY = 96;
const FIRST_TEMPO = 100;

const keyboard = find("#keyboard");
const octave = make("p");
const keys = [...LETTERS].map((letter) => make("kbd", { className: BLACK.includes(letter) ? "black" : "" }, letter));
/** @type {Map<number, number>} The pitch of each key that is down. */
const held = new Map();
let lowest = 60;

export function toggleKeys() {
  keyboard.hidden = !keyboard.hidden;
  find("#keys").setAttribute("aria-pressed", String(!keyboard.hidden));
  releaseAll();
  if (!keyboard.hidden && store.status.tempo === null && !store.status.clock) send("tempo", FIRST_TEMPO);
  if (!keyboard.hidden) send("note", lowest, 0); // it makes no sound, and has the speakers start
  showStart();
}

/** @param {number} key */
function press(key) {
  if (held.has(key)) return;
  held.set(key, lowest + key);
  keys[key].classList.add("down");
  send("note", lowest + key, VELOCITY);
}

/** @param {number} key */
function release(key) {
  if (held.has(key)) send("note", held.get(key), 0);
  held.delete(key);
  keys[key]?.classList.remove("down");
}

function releaseAll() {
  for (const key of held.keys()) release(key);
}

/** @param {number} semitones */
function shift(semitones) {
  lowest = clamped(lowest + semitones, 36, 84);
  octave.textContent = `A is C${lowest / 12 - 1}. Z and X change the octave.`;
}

/** @param {KeyboardEvent} event */
const keyOf = ({ code }) => (code.startsWith("Key") ? LETTERS.indexOf(code.slice(3)) : -1);

/** Returns whether the key was the piano's. @param {KeyboardEvent} event */
export function playKey(event) {
  const [key, step] = [keyOf(event), OCTAVE_KEYS[event.code]];
  if (keyboard.hidden || (key < 0 && !step)) return false;
  if (step) shift(step);
  else press(key);
  return true;
}

for (const [key, element] of keys.entries()) {
  element.addEventListener("pointerdown", () => press(key));
  for (const end of ["pointerup", "pointerleave"]) element.addEventListener(end, () => release(key));
}
keyboard.append(make("div", {}, ...keys), octave);
shift(0);
addEventListener("keyup", (event) => (event.key === "Meta" ? releaseAll() : release(keyOf(event))));
addEventListener("blur", releaseAll);
for (const id of ["#keys", "#way-keys"]) find(id).addEventListener("click", toggleKeys);
