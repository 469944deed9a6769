// The strip of thumbnails and its filters. Only the thumbnails in sight exist.

import { counted, find, make, part } from "./dom.js";
import { thumbnail } from "./pictures.js";

/** @import { Entry, PhotoState } from "./api.js" */

/** From one thumbnail to the next, in pixels. */
const PITCH = 108;
const INDENT = 4;

/** @type {Record<PhotoState, string>} */
const STATES = {
  unlabelled: "Unlabelled",
  suggested: "Suggested",
  started: "Started",
  done: "Done",
  empty: "Done, empty",
  broken: "Broken",
  missing: "Missing",
};

export class Strip {
  /** @type {Entry[]} */
  entries = [];
  /** @type {number[]} the photos that pass the filters */
  #shown = [];
  /** @type {Map<number, HTMLElement>} */
  #tiles = new Map();
  #current = -1;
  #classNames = "";
  #scroller = part("strip");
  #state = find("state-filter", HTMLSelectElement);
  #class = find("class-filter", HTMLSelectElement);
  /** @type {(photo: number) => void} */
  onOpen = () => {};

  constructor() {
    this.#state.append(
      new Option("All photos", ""),
      ...Object.entries(STATES).map(([state, text]) => new Option(text, state)),
    );
    for (const filter of [this.#state, this.#class]) {
      filter.addEventListener("change", () => {
        filter.blur();
        this.#filter();
      });
    }
    this.#scroller.addEventListener("scroll", () => this.#render());
    this.#scroller.addEventListener("wheel", (event) => this.#scroller.scrollBy(event.deltaY, 0), { passive: true });
    new ResizeObserver(() => this.#render()).observe(this.#scroller);
  }

  /** @type {(entries: Entry[], classes: string[]) => void} */
  show(entries, classes) {
    for (const [photo, tile] of this.#tiles) {
      if (entries[photo]?.version === this.entries[photo]?.version) continue;
      tile.remove();
      this.#tiles.delete(photo);
    }
    this.entries = entries;
    if (JSON.stringify(classes) !== this.#classNames) {
      const chosen = this.#class.value;
      this.#classNames = JSON.stringify(classes);
      this.#class.replaceChildren(new Option("All classes", ""), ...classes.map((name) => new Option(name, name)));
      this.#class.value = classes.includes(chosen) ? chosen : "";
    }
    this.#filter();
  }

  /** @type {(photo: number) => void} */
  setCurrent(photo) {
    if (photo === this.#current) return;
    this.#current = photo;
    const left = this.#shown.indexOf(photo) * PITCH;
    const { scrollLeft, clientWidth } = this.#scroller;
    const isInSight = left >= scrollLeft && left + PITCH <= scrollLeft + clientWidth;
    if (left >= 0 && !isInSight) this.#scroller.scrollLeft = left - (clientWidth - PITCH) / 2;
    this.#render();
  }

  /**
   * The next photo that passes the filters, in either direction.
   * @type {(photo: number, step: 1 | -1) => number | undefined}
   */
  beside(photo, step) {
    return step > 0 ? this.#shown.find((other) => other > photo) : this.#shown.findLast((other) => other < photo);
  }

  #filter() {
    const state = this.#state.value;
    const name = this.#class.value;
    const passes = (/** @type {Entry} */ entry) =>
      (state ? entry.state === state : entry.state !== "missing") && (!name || entry.classes.includes(name));
    this.#shown = this.entries.flatMap((entry, photo) => (passes(entry) ? [photo] : []));
    part("shown").textContent = this.#shown.length > 0 ? counted(this.#shown.length, "photo") : "No photo matches";
    part("thumbnails").style.width = `${this.#shown.length * PITCH + INDENT}px`;
    this.#render();
  }

  #render() {
    const first = Math.floor(this.#scroller.scrollLeft / PITCH);
    const inSight = this.#shown.slice(first, first + Math.ceil(this.#scroller.clientWidth / PITCH) + 1);
    for (const [photo, tile] of this.#tiles) {
      if (inSight.includes(photo)) continue;
      tile.remove();
      this.#tiles.delete(photo);
    }
    for (const [place, photo] of inSight.entries()) {
      const entry = this.entries[photo];
      if (!entry) continue;
      const tile = this.#tiles.get(photo) ?? this.#addTile(photo, entry.name);
      tile.className = `thumbnail ${entry.state}${photo === this.#current ? " current" : ""}`;
      tile.style.left = `${(first + place) * PITCH + INDENT}px`;
      tile.lastElementChild?.replaceChildren(STATES[entry.state]);
    }
  }

  /** @type {(photo: number, name: string) => HTMLElement} */
  #addTile(photo, name) {
    const image = make("div", { className: "image" });
    const tile = make(
      "button",
      { title: name, onclick: () => this.onOpen(photo) },
      image,
      make("div", { className: "state" }),
    );
    part("thumbnails").append(tile);
    this.#tiles.set(photo, tile);
    thumbnail(photo, tile, (address) => image.style.setProperty("background-image", `url(${address})`));
    return tile;
  }
}
