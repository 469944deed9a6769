// The labels of the photos that have been opened: saving every change, and undoing it.

import { api, CONFLICT, Refusal } from "./api.js";
import { complain, messageOf, toast } from "./dom.js";

/** @import { Labels, Sheet } from "./api.js" */
/** @typedef {{photo: number, before: Labels, after: Labels}} Change */

const RETRY_MILLISECONDS = 2000;

/** @type {(sheet: Labels) => Labels} */
const labelsOf = ({ boxes, dropped, finished }) => ({ boxes, dropped, finished });

export class Sheets {
  /** @type {Map<number, Sheet>} */
  #sheets = new Map();
  /** @type {Set<number>} the photos with changes that are not yet on disk */
  #unsaved = new Set();
  /** @type {Promise<void> | null} */
  #saving = null;
  /** @type {Change[]} */
  #done = [];
  /** @type {Change[]} */
  #undone = [];
  /** Why saving fails, while it does. */
  failure = "";
  onChange = () => {};

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** @type {(photo: number) => Sheet | undefined} */
  get(photo) {
    return this.#sheets.get(photo);
  }

  /**
   * Takes over what is on disk, unless there are newer changes here.
   * @type {(photo: number) => Promise<void>}
   */
  async load(photo) {
    if (this.#unsaved.has(photo)) return;
    const known = this.#sheets.get(photo);
    const fresh = await api.sheet(photo);
    if (this.#sheets.get(photo) !== known) return;
    if (known?.revision === fresh.revision && known.problem === fresh.problem) return;
    if (known) this.#forget(photo);
    this.#sheets.set(photo, fresh);
  }

  /** @type {(photo: number, changed: Partial<Labels>) => void} */
  change(photo, changed) {
    const sheet = this.#sheets.get(photo);
    if (!sheet) return;
    const before = labelsOf(sheet);
    const after = { ...before, ...changed };
    this.#done.push({ photo, before, after });
    this.#undone = [];
    this.#set(photo, after);
  }

  /** Gives the photo that it changed, if any. */
  undo() {
    const change = this.#done.pop();
    if (!change) return undefined;
    this.#undone.push(change);
    this.#set(change.photo, change.before);
    return change.photo;
  }

  redo() {
    const change = this.#undone.pop();
    if (!change) return undefined;
    this.#done.push(change);
    this.#set(change.photo, change.after);
    return change.photo;
  }

  /** For after a class has been renamed, which older labels would bring back. */
  forgetHistory() {
    this.#done = [];
    this.#undone = [];
  }

  /** Resolves once every change is on disk. */
  async saved() {
    await this.#saving;
  }

  /**
   * Undoing a change of ours must not undo one that was made elsewhere.
   * @type {(photo: number) => void}
   */
  #forget(photo) {
    this.#done = this.#done.filter((change) => change.photo !== photo);
    this.#undone = this.#undone.filter((change) => change.photo !== photo);
  }

  /** @type {(photo: number, labels: Labels) => void} */
  #set(photo, labels) {
    const sheet = this.#sheets.get(photo);
    if (!sheet) return;
    this.#sheets.set(photo, { ...sheet, ...labels });
    this.#unsaved.add(photo);
    this.#saving ??= this.#saveAll();
    this.onChange();
  }

  async #saveAll() {
    while (!this.isSaved) {
      for (const photo of [...this.#unsaved]) await this.#save(photo);
      this.onChange();
    }
    this.#saving = null;
  }

  /** @type {(photo: number) => Promise<void>} */
  async #save(photo) {
    const sent = this.#sheets.get(photo);
    if (!sent) return;
    try {
      const { revision } = await api.edit(photo, { ...labelsOf(sent), revision: sent.revision });
      const latest = this.#sheets.get(photo) ?? sent;
      if (latest === sent) this.#unsaved.delete(photo);
      this.#sheets.set(photo, { ...latest, revision });
      this.failure = "";
    } catch (error) {
      if (error instanceof Refusal && !error.mayPass) return this.#takeBack(photo, sent, error);
      this.failure = messageOf(error);
      this.onChange();
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }

  /** @type {(photo: number, sent: Sheet, refusal: Refusal) => Promise<void>} */
  async #takeBack(photo, sent, refusal) {
    const why = refusal.status === CONFLICT ? "it was changed elsewhere, and now shows that" : refusal.message;
    toast(`Your last change to ${sent.name} was not saved: ${why}.`, true);
    this.#forget(photo);
    this.#sheets.delete(photo);
    this.#unsaved.delete(photo);
    this.failure = "";
    await this.load(photo).catch(complain);
  }
}
