// The side of the page that sets the band, and each part's switches.

import { bindFader } from "./controls.js";
import { capitalised, find, make, setText } from "./dom.js";
import { barsOf, barsText, select, send, shownSettings, store } from "./store.js";

export const ROWS = ["melody", "chords", "pad", "bass", "drums"]; // from the top
const MIDI_CHANNELS = 16;
const blendWith = find("#blend-with", HTMLSelectElement);

/** @template {HTMLElement} T @param {T} element @param {string} name */
function asControl(element, name) {
  element.dataset.control = name;
  return element;
}

/** Makes the elements that the table has more than one of. */
export function buildBand() {
  const { controls, keys } = store.table;
  const faders = Object.keys(controls).filter((name) => controls[name].auto);
  find("#faders").append(...faders.map(faderRow));
  find('[data-control="key"]').append(...["auto", ...keys].map((key) => new Option(key)));
  for (const part of ROWS.slice(1)) {
    find("#heads").append(partHead(part));
    find("#part-fields").append(...partFields(part));
  }
  const blend = find("#blend", HTMLInputElement);
  const sendBlend = () => send("blend", blendOf()[0], blendWith.value, blend.valueAsNumber);
  bindFader(blend, sendBlend, () => blendOf()[2]);
  blendWith.addEventListener("change", () => blend.valueAsNumber && sendBlend());
  find("#select-all").addEventListener("click", () => select(null));
}

/** @returns {[string, string, number]} */
function blendOf() {
  const { blend, style } = shownSettings().values;
  return Array.isArray(blend) ? blend : [String(style), "", 0];
}

/** @param {string} name */
function faderRow(name) {
  const reset = make("button", { type: "button", title: "Leave it to the style", onclick: () => send(name, "auto") });
  reset.dataset.reading = name;
  reset.setAttribute("aria-label", `Set ${name} to auto`);
  return make(
    "div",
    { className: "fader" },
    make("label", {}, capitalised(name), asControl(make("input"), name)),
    reset,
  );
}

/** @param {string} part */
function partHead(part) {
  const copy = document.importNode(find("#head", HTMLTemplateElement).content, true);
  const head = find(".head", HTMLElement, copy);
  head.dataset.part = part;
  find("h2 span", HTMLElement, head).textContent = capitalised(part);
  for (const element of head.querySelectorAll("[data-field]")) {
    const field = element.getAttribute("data-field") ?? "";
    element.setAttribute("data-control", `${part}/${field}`);
    element.setAttribute("aria-label", `${capitalised(field)} ${part}`);
  }
  return head;
}

/** @param {string} part */
function partFields(part) {
  const channels = Array.from(
    { length: MIDI_CHANNELS },
    (_, own) => new Option(`you, channel ${own + 1}`, `${own + 1}`),
  );
  const player = asControl(make("select", {}, new Option("the band", "0"), ...channels), `${part}/keep`);
  const density = asControl(make("input"), `${part}/density`);
  return [
    make("label", {}, `${capitalised(part)} density`, density),
    make("label", {}, `${capitalised(part)} by`, player),
  ];
}

export function showStyles() {
  const { styles } = store.table;
  const button = (/** @type {string} */ name) =>
    make("button", { type: "button", onclick: () => send("style", name) }, name);
  find("#styles").replaceChildren(...styles.map(button));
  blendWith.replaceChildren(...styles.map((name) => new Option(name)));
}

export function showBand() {
  const { song, status, selection } = store;
  const { values, auto } = shownSettings();
  const [style, other] = blendOf();
  const section = song.sections.find((own) => String(barsOf(own)) === String(selection));
  setText(find("#scope"), selection ? barsText(selection) + (section ? ` · ${section.name}` : "") : "Whole song");
  find("#select-all").hidden = !selection;
  for (const button of find("#styles").children) {
    button.setAttribute("aria-pressed", String(!values.prompt && [style, other].includes(button.textContent ?? "")));
  }
  if (other && blendWith !== document.activeElement) blendWith.value = other;
  for (const reset of find("#faders").querySelectorAll("button")) {
    const name = reset.dataset.reading ?? "";
    reset.disabled = auto.includes(name);
    setText(reset, reset.disabled ? "auto" : String(Math.round(100 * Number(values[name]))));
  }
  setText(find("#like"), values.like ? "Remove" : "Choose");
  for (const [index, part] of store.table.parts.entries()) {
    const head = find(`.head[data-part="${part}"]`);
    head.classList.toggle("active", status.active[index]);
    setText(find("small", HTMLElement, head), song.kept.includes(part) || part in status.kept ? "yours" : "");
  }
  find('.head[data-part="melody"]').classList.toggle("active", status.notes_arrive);
}
