// Running the action that a key stands for, and listing them all.

import { dialog, make, showDialog } from "./dom.js";

/**
 * @typedef {object} Binding
 * @property {string} does
 * @property {string} shown how the help names the keys
 * @property {string[]} keys as `KeyboardEvent.key` has them in lower case, after "ctrl+" if that is held
 * @property {(event: KeyboardEvent) => unknown} [press]
 * @property {() => void} [release]
 * @property {boolean} [repeats] whether holding the key does it again
 */

/** The keys that can mean nothing in an empty field, and so act on the photo. */
const LEAVING_KEYS = /^(delete|arrow|ctrl\+)/;

/** @type {(event: KeyboardEvent) => string} */
const nameOf = (event) => `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`;

/** @type {(event: KeyboardEvent) => boolean} */
function isForControl({ target, key }) {
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  const isPressable = target instanceof HTMLElement && target.matches("button, summary");
  return dialog.open || isTyping || (isPressable && ["Enter", " "].includes(key));
}

/** @type {(bindings: Binding[]) => void} */
export function bind(bindings) {
  const bindingOf = (/** @type {KeyboardEvent} */ event) => bindings.find(({ keys }) => keys.includes(nameOf(event)));
  addEventListener("keydown", (event) => {
    const binding = bindingOf(event);
    const field = event.target instanceof HTMLInputElement && !dialog.open ? event.target : undefined;
    const leavesField = binding && field?.value === "" && !event.repeat && LEAVING_KEYS.test(nameOf(event));
    if (event.key === "Escape" || leavesField) field?.blur();
    // Enter that is held would press a button again and again.
    if (event.key === "Enter" && event.repeat) event.preventDefault();
    if (!binding || event.altKey || (isForControl(event) && !leavesField)) return;
    event.preventDefault();
    if (!event.repeat || binding.repeats) binding.press?.(event);
  });
  addEventListener("keyup", (event) => bindingOf(event)?.release?.());
  addEventListener("blur", () => {
    for (const { release } of bindings) release?.();
  });
  // A button that was clicked would otherwise keep Enter and the space bar to itself.
  addEventListener("mousedown", (event) => {
    if (event.target instanceof Element && event.target.closest("button, summary")) {
      event.preventDefault();
      if (!dialog.open && document.activeElement instanceof HTMLElement) document.activeElement.blur();
    }
  });
  // A button's meaning changes once it is clicked, so a double click counts as one.
  addEventListener(
    "click",
    (event) => {
      const isOnButton = event.target instanceof Element && event.target.closest("button:not(#undo, #redo, #zoom *)");
      if (!isOnButton || event.detail !== 2) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}

/** @type {(bindings: Binding[]) => void} */
export function showHelp(bindings) {
  const about =
    "Click on each object or drag round it, then press Enter. Dashed boxes are suggestions: first of objects like " +
    "yours, and soon from the model. Click a box to move, resize or relabel it; changing a suggestion accepts it.";
  const rows = bindings.map(({ does, shown }) => make("li", {}, does, make("kbd", {}, shown)));
  showDialog("How it works", make("p", { className: "quiet" }, about), make("ul", { className: "keys" }, ...rows));
}
