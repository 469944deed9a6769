// The switches for outlining, and why it does not work when it does not.

import { api } from "./api.js";
import { find, part, showError, whyNoWeights } from "./dom.js";

/** @import { Outlines } from "./api.js" */

/**
 * A switch that is on until this browser's user turns it off.
 * @type {(id: string) => HTMLInputElement}
 */
function remembered(id) {
  const input = find(id, HTMLInputElement);
  try {
    input.checked = localStorage.getItem(id) !== "false";
    input.addEventListener("change", () => localStorage.setItem(id, String(input.checked)));
  } catch {
    input.checked = true;
  }
  return input;
}

export class Tools {
  /** @type {Outlines} */
  #status = { is_on: false, is_ready: false, progress: null, problem: null };
  #keeping = find("keep-outlines", HTMLInputElement);
  #snapping = remembered("snap-boxes");
  #finding = remembered("offer-look-alikes");
  /** The number of changes of the folder's switch that the server has yet to confirm. */
  #unanswered = 0;

  constructor() {
    // A switch would otherwise keep the keys to itself.
    for (const input of [this.#keeping, this.#snapping, this.#finding]) input.addEventListener("change", input.blur);
    this.#keeping.addEventListener("change", async () => {
      this.#unanswered += 1;
      await api.keepOutlines(this.#keeping.checked).catch(showError);
      this.#unanswered -= 1;
    });
  }

  get isReady() {
    return this.#status.is_ready;
  }

  get keepsOutlines() {
    return this.#keeping.checked;
  }

  get snapsBoxes() {
    return this.isReady && this.#snapping.checked;
  }

  get offersLookAlikes() {
    return this.isReady && this.#finding.checked;
  }

  /** For when it is not ready. */
  get excuse() {
    const { progress, problem } = this.#status;
    if (problem) return "Clicking needs SAM, whose weights could not be had. Drawing boxes works without it.";
    const doing = progress ? `Fetching SAM, once: ${progress}` : "Loading SAM";
    return `${doing}. Then a click outlines an object; until then, draw its box.`;
  }

  /** @type {(status: Outlines) => void} */
  show(status) {
    const isSame = JSON.stringify(status) === JSON.stringify(this.#status) && part("tools-note").hasChildNodes();
    this.#status = status;
    if (this.#unanswered === 0) this.#keeping.checked = status.is_on;
    part("switches").hidden = !status.is_ready;
    if (isSame) return;
    const why = status.problem ? [whyNoWeights(status.problem)] : [];
    part("tools-note").replaceChildren(...(status.is_ready ? [] : [this.excuse]), ...why);
  }
}
