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
    if (event.key === "Escape" && event.target instanceof HTMLInputElement) event.target.blur();
    const binding = bindingOf(event);
    if (!binding || event.altKey || isForControl(event)) return;
    event.preventDefault();
    if (!event.repeat || binding.repeats) binding.press?.(event);
  });
  addEventListener("keyup", (event) => bindingOf(event)?.release?.());
  addEventListener("blur", () => {
    for (const { release } of bindings) release?.();
  });
  // A button that was clicked would otherwise keep Enter and the space bar to itself.
  addEventListener("mousedown", (event) => {
    if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
  });
}

/** @type {(bindings: Binding[]) => void} */
export function showHelp(bindings) {
  const about =
    "Drag round each object, then press Enter. Once a few photos are finished, the next ones come with dashed " +
    "suggestions. Click a box to move, resize or relabel it; changing a suggestion accepts it.";
  const rows = bindings.map(({ does, shown }) => make("li", {}, does, make("kbd", {}, shown)));
  showDialog("How it works", make("p", { className: "quiet" }, about), make("ul", { className: "keys" }, ...rows));
}
