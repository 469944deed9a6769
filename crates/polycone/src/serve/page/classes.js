// The list of classes: choosing the one to draw with, and adding, renaming and merging them.

import { api } from "./api.js";
import { classColour, complain, counted, dialog, find, make, part, showDialog } from "./dom.js";

/** @import { ClassCount } from "./api.js" */

/** What boxes are called until there is a class. */
const FIRST_CLASS = "object";
const CLASSES_WITH_KEYS = 9;

export class Classes {
  /** @type {ClassCount[]} */
  #all = [];
  #chosen = "";
  #input = find("new-class", HTMLInputElement);
  /** @type {(name: string) => void} */
  onChoose = () => {};
  /**
   * Runs a request that changes the classes.
   * @type {(request: () => Promise<unknown>, changesLabels: boolean) => Promise<void>}
   */
  onEdit = async () => {};

  constructor() {
    part("add-class").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#add(this.#input.value.trim()).catch(complain);
    });
  }

  get names() {
    return this.#all.map(({ name }) => name);
  }

  get chosen() {
    return this.names.includes(this.#chosen) ? this.#chosen : (this.names[0] ?? FIRST_CLASS);
  }

  /** @type {(name: string) => string} */
  colourOf(name) {
    return classColour(Math.max(0, this.names.indexOf(name)));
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

  /** @type {(classes: ClassCount[]) => void} */
  show(classes) {
    if (JSON.stringify(classes) === JSON.stringify(this.#all)) return;
    this.#all = classes;
    this.#render();
  }

  /** @type {(name: string) => Promise<void>} */
  async #add(name) {
    this.#input.value = "";
    this.#input.blur();
    if (!name) return;
    await this.onEdit(() => api.addClass(name), false);
    this.choose(name);
  }

  #render() {
    const rows = this.#all.map((own, position) => {
      const swatch = make("span", { className: "swatch" }, position < CLASSES_WITH_KEYS ? String(position + 1) : "");
      swatch.style.setProperty("--colour", classColour(position));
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
      this.onEdit(request, true).catch(complain);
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
