// The outline that a click would give, shown under the pointer.

import { encloses } from "./outlines.js";

/** @import { Box, Prompt } from "./api.js" */
/** @import { Point } from "./geometry.js" */
/** @typedef {{prompt: Prompt, choices: Box[], position: number}} Choice some outlines, and the one that counts */

/** The pointer must rest this long, so that crossing the photo takes nothing from training. */
const REST_MILLISECONDS = 40;

export class Preview {
  /** @type {Choice | undefined} */
  #shown;
  /** @type {Point | null} */
  #pointer = null;
  #timer = 0;
  #isAsking = false;
  /** Rises whenever an answer that is on its way would be out of date. */
  #epoch = 0;
  #ask;
  /** @type {(box: Box | undefined) => void} */
  onChange = () => {};

  /** @param {(point: Point) => Promise<Choice | undefined>} ask */
  constructor(ask) {
    this.#ask = ask;
  }

  /**
   * What shows, if a click at this point would mean it.
   * @type {(point: Point) => Choice | undefined}
   */
  at(point) {
    const outline = this.#shown?.choices[this.#shown.position]?.outline;
    return outline && encloses(outline, point) ? this.#shown : undefined;
  }

  /**
   * `null` where a click would do something else.
   * @type {(point: Point | null) => void}
   */
  follow(point) {
    if (String(point) === String(this.#pointer)) return;
    this.#pointer = point;
    clearTimeout(this.#timer);
    if (!point || !this.at(point)) this.#show(undefined);
    if (point) this.#timer = setTimeout(() => this.#fetch(), REST_MILLISECONDS);
  }

  /** For when the photo, its labels or the class has changed. */
  clear() {
    this.#epoch += 1;
    this.follow(null);
  }

  /** @type {(choice: Choice | undefined) => void} */
  #show(choice) {
    this.#shown = choice;
    this.onChange(choice?.choices[choice.position]);
  }

  async #fetch() {
    const point = this.#pointer;
    const epoch = this.#epoch;
    if (!point || this.#isAsking) return;
    this.#isAsking = true;
    const choice = await this.#ask(point).catch(() => undefined);
    this.#isAsking = false;
    if (epoch === this.#epoch && point === this.#pointer) this.#show(choice);
    else this.#fetch();
  }
}
