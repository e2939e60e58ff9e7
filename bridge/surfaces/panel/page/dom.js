// Elements. Text is only ever set as text, so no name, prompt or marker can become markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [type]
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Only when it differs, since a screen reader speaks each change.
 * @param {HTMLElement} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} word */
export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {number} value @param {number} low @param {number} high */
export const clamped = (value, low, high) => Math.max(Math.min(value, high), low);

/** @param {HTMLInputElement} field @param {() => void} action */
export function onEnter(field, action) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    action();
  });
}

/** However often it is asked for, the work is done once a frame.
 * @param {() => void} work */
export function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}

/** Follows one press of a pointer until it is released or cancelled.
 * @param {PointerEvent} press @param {(event: PointerEvent) => void} move @param {(moved: boolean) => void} [release] */
export function drag(press, move, release) {
  const over = new AbortController();
  const options = { signal: over.signal };
  let moved = false;
  /** @param {PointerEvent} event */
  const follow = (event) => {
    moved ||= Math.abs(event.clientX - press.clientX) > 4;
    if (moved) move(event);
  };
  addEventListener("pointermove", follow, options);
  addEventListener("pointerup", () => release?.(moved), options);
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => over.abort(), options);
}
