// Making and finding elements. Whatever is given as text stays text: nothing here parses HTML.

const TOAST_MILLISECONDS = 8000;

/** @type {(count: number, noun: string, plural?: string) => string} */
export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {(id: string) => HTMLElement} */
export const part = (id) => find(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Folded away: why a network's weights could not be had, and the remedy.
 * @type {(cause: string) => HTMLElement}
 */
export const whyNoWeights = (cause) =>
  make("details", {}, make("summary", {}, "Why, and what to do"), `${cause}. Then start polycone again.`);

let toastTimer = 0;

/** Shows a message over the photo for a while. */
export function toast(/** @type {string} */ message, isBad = false) {
  const element = part("toast");
  element.textContent = message;
  element.className = isBad ? "bad" : "";
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.toggleAttribute("hidden", true), TOAST_MILLISECONDS);
}

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(error: unknown) => void} */
export const showError = (error) => toast(messageOf(error), true);

export const dialog = find("dialog", HTMLDialogElement);

/**
 * @param {string} title
 * @param {Node[]} content
 */
export function showDialog(title, ...content) {
  part("dialog-title").textContent = title;
  part("dialog-body").replaceChildren(...content);
  if (!dialog.open) dialog.showModal();
}
