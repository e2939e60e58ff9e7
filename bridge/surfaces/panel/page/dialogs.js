// Dialogs and passing messages.

import { on } from "./connection.js";
import { capitalised, clamped, find, make } from "./dom.js";

const TOAST_MS = 7000;
const MOST_TOASTS = 3;

/** Below this point, as far as the window lets it. @param {HTMLDialogElement} dialog @param {number} x @param {number} y */
export function showNear(dialog, x, y) {
  show(dialog);
  dialog.style.left = `${clamped(x, 8, innerWidth - dialog.offsetWidth - 8)}px`;
  dialog.style.top = `${clamped(y + 6, 8, innerHeight - dialog.offsetHeight - 8)}px`;
}

/** @param {HTMLDialogElement} dialog */
export function show(dialog) {
  closeDialogs();
  dialog.querySelector(".problem")?.replaceChildren();
  dialog.showModal();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** @param {string} text @param {"notice" | "problem"} kind @param {HTMLElement[]} buttons */
export function toast(text, kind = "notice", ...buttons) {
  const toasts = find("#toasts");
  const message = make("div", { className: `toast ${kind}` }, make("span", {}, text), ...buttons);
  const others = [...toasts.children].filter((own) => own.textContent !== message.textContent);
  toasts.replaceChildren(...others.slice(1 - MOST_TOASTS), message);
  setTimeout(() => message.remove(), TOAST_MS * (1 + buttons.length) + 30 * text.length);
}

on("done", closeDialogs);

on("error", ({ text }) => {
  const inDialog = document.querySelector("dialog[open] .problem");
  if (inDialog) inDialog.textContent = capitalised(text);
  else toast(capitalised(text), "problem");
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("pointerdown", ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) dialog.close();
  });
}
