// The list of classes: choosing the one to draw with, and adding, renaming and merging them.

import { api, RequestError } from "./api.js";
import { counted, dialog, find, make, part, showDialog, showError } from "./dom.js";
import { onRename } from "./renames.js";

/** @import { ClassCount } from "./api.js" */

/** What boxes are called until there is a class. */
/** Of a class that the server has not heard of yet. */
const FIRST_COLOUR = "#ccc";
const FIRST_CLASS = "object";
const CLASSES_WITH_KEYS = 9;

export class Classes {
  /** @type {Map<string, number[]>} */
  #colours = new Map();
  /** @type {ClassCount[]} */
  #known = [];
  /** @type {string[]} those that were added here, and that the server has yet to list */
  #added = [];
  #chosen = "";
  /** @type {Promise<unknown>} classes are added one after another, so that they keep their order */
  #requests = Promise.resolve();
  #input = find("new-class", HTMLInputElement);
  /** @type {(name: string) => void} */
  onChoose = () => {};
  /**
   * Runs a request that changes the classes.
   * @type {(request: () => Promise<unknown>) => Promise<void>}
   */
  onEdit = async () => {};

  constructor() {
    part("add-class").addEventListener("submit", (event) => {
      event.preventDefault();
      // The field keeps the keys, so that the next name does not set off what its letters stand for.
      if (!this.#input.value.trim()) this.#input.blur();
      this.#addTyped();
    });
    part("add-class-button").onclick = () => (this.#input.value.trim() ? this.#addTyped() : this.startAdding());
    part("stage").addEventListener("pointerdown", () => this.#stopAdding(), { capture: true });
    onRename((rename) => {
      this.#chosen = rename(this.#chosen);
      this.#added = [...new Set(this.#added.map(rename))];
    });
  }

  /** @returns {ClassCount[]} */
  get #all() {
    return [...this.#known, ...this.#added.map((name) => ({ name, boxes: 0 }))];
  }

  get names() {
    return this.#all.map(({ name }) => name);
  }

  get chosen() {
    return this.#chosen || FIRST_CLASS;
  }

  /** @type {(name: string) => string} */
  colourOf(name) {
    const channels = this.#colours.get(name);
    return channels ? `rgb(${channels.join(" ")})` : FIRST_COLOUR;
  }

  /** @type {(name: string | undefined) => void} */
  choose(name) {
    if (name === undefined) return;
    this.#chosen = name;
    this.#render();
    this.onChoose(name);
  }

  startAdding() {
    this.#input.focus();
  }

  /** @type {(classes: ClassCount[], colours: Record<string, number[]>) => void} */
  show(classes, colours) {
    this.#colours = new Map(Object.entries(colours));
    // One that was added and merged since the last look leaves the server's list as it was.
    const unlisted = this.#added.filter((name) => !classes.some((own) => own.name === name));
    if (unlisted.length === this.#added.length && JSON.stringify(classes) === JSON.stringify(this.#known)) return;
    this.#known = classes;
    this.#added = unlisted;
    this.#keepChoiceValid();
  }

  #keepChoiceValid() {
    if (!this.names.includes(this.#chosen)) this.#chosen = this.names[0] ?? "";
    this.#render();
  }

  /** It is chosen at once, so a box that is drawn before the server answers has it too. */
  #addTyped() {
    const name = this.#input.value.trim();
    this.#input.value = "";
    if (!name) return;
    if (!this.names.includes(name)) this.#added.push(name);
    this.choose(name);
    this.#requests = this.#requests.then(() =>
      api.addClass(name).catch((error) => {
        // Its first box adds it, once the server is back.
        if (error instanceof RequestError && error.isRetryable) return;
        this.#added = this.#added.filter((other) => other !== name);
        this.#keepChoiceValid();
        showError(error);
      }),
    );
  }

  /** For a press on the photo. A name that was typed without Enter counts; one character was meant as a key. */
  #stopAdding() {
    if (document.activeElement !== this.#input) return;
    this.#input.blur();
    if (/^[!-~]$/.test(this.#input.value)) {
      this.choose(this.names[Number(this.#input.value) - 1]);
      this.#input.value = "";
    }
    this.#addTyped();
  }

  #render() {
    const rows = this.#all.map((own, position) => {
      const swatch = make("span", { className: "swatch" }, position < CLASSES_WITH_KEYS ? String(position + 1) : "");
      swatch.style.setProperty("--colour", this.colourOf(own.name));
      const choose = make(
        "button",
        { className: "choose", title: own.name, onclick: () => this.choose(own.name) },
        swatch,
        make("span", { className: "cut" }, own.name),
        make("span", { className: "quiet" }, String(own.boxes)),
      );
      const edit = make(
        "button",
        { className: "rename", ariaLabel: `Edit ${own.name}`, onclick: () => this.#edit(own) },
        "Edit",
      );
      return make("li", { className: own.name === this.chosen ? "chosen" : "" }, choose, edit);
    });
    part("classes").replaceChildren(...rows);
  }

  /** @type {(own: ClassCount) => void} */
  #edit({ name, boxes }) {
    const run = (/** @type {() => Promise<unknown>} */ request) => {
      dialog.close();
      this.#requests.then(() => this.onEdit(request)).catch(showError);
    };
    const input = make("input", { value: name, ariaLabel: "New name", maxLength: 200, required: true });
    const confirm = make("button", { className: "primary" }, "Rename");
    const about = make("p", { className: "quiet" });
    input.oninput = () => {
      const to = input.value.trim();
      const merges = to !== name && this.names.includes(to);
      confirm.textContent = merges ? "Merge" : "Rename";
      about.textContent = merges
        ? `Its ${counted(boxes, "box", "boxes")} will join “${to}”. That cannot be undone.`
        : "To merge it into another class, give it that one's name.";
    };
    input.dispatchEvent(new Event("input"));
    const form = make("form", { className: "row" }, input, confirm);
    form.onsubmit = (event) => {
      event.preventDefault();
      run(() => api.renameClass(name, input.value.trim()));
    };
    if (boxes === 0)
      form.append(make("button", { type: "button", onclick: () => run(() => api.removeClass(name)) }, "Remove"));
    showDialog(`Rename or merge “${name}”`, about, form);
    input.select();
    input.focus();
  }
}
