// Each element with a data-control is made that control of the bridge's table: its kind, range and help.

import { on } from "./connection.js";
import { oncePerFrame, onEnter } from "./dom.js";
import { send, shownSettings, store } from "./store.js";

const HANDS_OFF_MS = 400; // after a fader has moved, while the bridge's answers are still about its earlier places

/** @type {(() => void)[]} */
const displays = [];

/** Undefined for a control that has no value to show. @param {string} name @returns {Value | undefined} */
function currentValue(name) {
  const { status } = store;
  const [part, field] = name.split("/");
  if (field === "solo") return status.soloed.includes(part);
  if (field === "keep") return status.kept[part] ?? 0;
  if (name === "sound") return status.sound === "on" || status.sound === "starting";
  if (name === "tempo" || name === "metre" || name === "guide") return status[name];
  return shownSettings().values[name];
}

/** @param {HTMLButtonElement} button @param {string} name @param {Control} control */
function bindButton(button, name, control) {
  if (control.kind !== "switch") return button.addEventListener("click", () => send(name));
  button.addEventListener("click", () => send(name, currentValue(name) ? 0 : 1));
  displays.push(() => button.setAttribute("aria-pressed", String(Boolean(currentValue(name)))));
}

/** @param {HTMLInputElement} fader @param {() => void} sendValue @param {() => unknown} read */
export function bindFader(fader, sendValue, read) {
  let movedAt = -Infinity;
  const paint = () => fader.style.setProperty("--fill", `${100 * fader.valueAsNumber}%`);
  const show = () => {
    if (performance.now() - movedAt >= HANDS_OFF_MS) fader.value = String(read());
    paint();
  };
  const sendLatest = oncePerFrame(sendValue);
  Object.assign(fader, { type: "range", min: 0, max: 1, step: 0.01 });
  fader.addEventListener("input", () => {
    movedAt = performance.now();
    sendLatest();
    paint();
    setTimeout(show, HANDS_OFF_MS + 1);
  });
  displays.push(show);
}

/** It sends on Enter, and keeps what is being typed. @param {HTMLInputElement} field @param {string} name @param {Control} control */
function bindField(field, name, control) {
  let isEdited = false;
  const show = () => {
    const value = currentValue(name);
    if (!isEdited && value !== undefined && field.value !== String(value ?? "")) field.value = String(value ?? "");
  };
  Object.assign(field, { autocomplete: "off", spellcheck: false, maxLength: control.longest ?? 20 });
  if (control.kind === "number") field.inputMode = "decimal";
  const commit = () => {
    isEdited = false;
    send(name, field.value);
  };
  field.addEventListener("input", () => {
    isEdited = true;
    field.removeAttribute("aria-invalid");
  });
  onEnter(field, commit);
  field.addEventListener("blur", () => isEdited && currentValue(name) !== undefined && commit());
  on("error", (error) => {
    if (error.control !== name) return;
    field.setAttribute("aria-invalid", "true");
    setTimeout(() => field.removeAttribute("aria-invalid"), 2000);
    show();
  });
  displays.push(show);
}

/** @param {HTMLSelectElement} menu @param {string} name */
function bindMenu(menu, name) {
  menu.addEventListener("change", () => send(name, menu.value));
  displays.push(() => {
    if (menu !== document.activeElement) menu.value = String(currentValue(name));
  });
}

export function bindControls() {
  for (const element of document.querySelectorAll("[data-control]")) {
    const name = element.getAttribute("data-control") ?? "";
    const control = store.table.controls[name];
    element.setAttribute("title", control.help);
    if (element instanceof HTMLButtonElement) bindButton(element, name, control);
    else if (element instanceof HTMLSelectElement) bindMenu(element, name);
    else if (!(element instanceof HTMLInputElement)) throw new Error(`${name} has no widget`);
    else if (!isFader(control)) bindField(element, name, control);
    else
      bindFader(
        element,
        () => send(name, element.valueAsNumber),
        () => currentValue(name),
      );
  }
}

/** @param {Control} control */
export const isFader = (control) => control.kind === "number" && !control.whole && control.high === 1;

export function showControls() {
  for (const display of displays) display();
}
