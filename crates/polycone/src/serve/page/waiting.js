// Saying what the user is waiting for.

import { part } from "./dom.js";

/** @type {{text: string}[]} */
let waits = [];

function render() {
  const text = waits.at(-1)?.text ?? "";
  part("waiting").hidden = !text;
  part("waiting").textContent = text;
}

/**
 * Shows `text` over the photo until `work` is done. Short waits do not show.
 * @template T
 * @param {string} text
 * @param {Promise<T>} work
 * @returns {Promise<T>}
 */
export async function waitFor(text, work) {
  const wait = { text };
  waits.push(wait);
  render();
  try {
    return await work;
  } finally {
    waits = waits.filter((other) => other !== wait);
    render();
  }
}
