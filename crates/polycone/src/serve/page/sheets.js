// The labels of the photos that have been opened: saving every change, and undoing it.

import { api, CONFLICT, RequestError } from "./api.js";
import { messageOf, showError, toast } from "./dom.js";
import { keepDraft } from "./drafts.js";
import { followRenames, onRename, renameCount, renamed, withRenameCount } from "./renames.js";

/** @import { Box, Edit, Labels, Sheet } from "./api.js" */
/** @import { Renamer } from "./renames.js" */
/** @typedef {{photo: number, before: Labels, after: Labels}} Change */

const RETRY_MILLISECONDS = 2000;

/** @type {(sheet: Labels) => Labels} */
const labelsOf = ({ boxes, dropped, finished }) => ({ boxes, dropped, finished });

/**
 * A box that said nothing of its outline would be given the one that it had.
 * @type {(sheet: Sheet) => Edit}
 */
const editOf = (sheet) => ({
  ...labelsOf(sheet),
  boxes: sheet.boxes.map((box) => ({ outline: [], ...box })),
  revision: withRenameCount(sheet.revision, renameCount()),
});

/**
 * Equal for two sheets unless one has been changed.
 * @type {(sheet: Sheet) => string}
 */
const summary = ({ revision, problem, boxes }) =>
  JSON.stringify([withRenameCount(revision, 0), problem, boxes.map(({ label }) => label)]);

export class Sheets {
  /** @type {Map<number, Sheet>} */
  #sheets = new Map();
  /** @type {Map<number, number>} the photos with changes that are not yet on disk, each with its last change's number */
  #unsaved = new Map();
  #changes = 0;
  /** @type {Map<number, {edit: Edit, change: number}>} what has been sent, and may or may not be on disk */
  #unanswered = new Map();
  /** @type {Map<number, number>} the last change of each photo that is in the browser's storage */
  #drafted = new Map();
  /** @type {Promise<void> | null} */
  #saving = null;
  /** @type {Change[]} */
  #done = [];
  /** @type {Change[]} */
  #undone = [];
  /** Why saving fails, while it does. */
  failure = "";
  onChange = () => {};
  /** @type {(photo: number) => void} a photo's labels have been replaced by those on disk */
  onReplace = () => {};

  constructor() {
    onRename((rename) => this.#rename(rename));
  }

  get isSaved() {
    return this.#unsaved.size === 0;
  }

  /** @type {(photo: number) => boolean} */
  isUnsaved(photo) {
    return this.#unsaved.has(photo);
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
    const isOvertaken = this.#sheets.get(photo)?.revision !== known?.revision || this.#unsaved.has(photo);
    fresh.boxes = renamed(fresh.boxes, followRenames(fresh.renames));
    const own = this.#sheets.get(photo);
    if (isOvertaken || (own && summary(own) === summary(fresh))) return;
    this.#forget(photo);
    this.#sheets.set(photo, fresh);
    this.onReplace(photo);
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

  /**
   * The same, as a part of the last change if that made `label`. One Undo then takes both back.
   * @type {(photo: number, changed: Partial<Labels>, label: Box) => void}
   */
  amend(photo, changed, label) {
    const last = this.#done.at(-1);
    const isPart = last?.photo === photo && last.after.boxes.includes(label) && !last.before.boxes.includes(label);
    if (!last || !isPart) return this.change(photo, changed);
    last.after = { ...last.after, ...changed };
    this.#set(photo, last.after);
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

  /** @type {(rename: Renamer) => void} */
  #rename(rename) {
    for (const labels of [
      ...this.#sheets.values(),
      ...[...this.#done, ...this.#undone].flatMap(({ before, after }) => [before, after]),
    ]) {
      labels.boxes = renamed(labels.boxes, rename);
    }
  }

  /** Resolves once every change is on disk, and fails if saving is failing. */
  async saved() {
    if (this.failure) throw new Error(`Your changes are not saved yet: ${this.failure}`);
    await this.#saving;
  }

  /** Puts the changes that are not on disk into the browser's storage. Says whether all are there. */
  keepUnsaved() {
    for (const [photo, change] of this.#unsaved) {
      const sheet = this.#sheets.get(photo);
      if (!sheet || this.#drafted.get(photo) === change) continue;
      const unanswered = this.#unanswered.get(photo)?.edit;
      const draft = { name: sheet.name, unanswered, edit: editOf(sheet), renames: renameCount() };
      if (!keepDraft(sheet.name, draft)) return false;
      this.#drafted.set(photo, change);
    }
    return true;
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
    this.#changes += 1;
    this.#unsaved.set(photo, this.#changes);
    if (this.failure) this.keepUnsaved();
    this.#saving ??= this.#saveAll();
    this.onChange();
  }

  async #saveAll() {
    while (!this.isSaved) {
      for (const photo of [...this.#unsaved.keys()]) await this.#save(photo);
      this.onChange();
    }
    this.#saving = null;
  }

  /** @type {(photo: number) => Promise<void>} */
  async #save(photo) {
    const sheet = this.#sheets.get(photo);
    if (!sheet) return;
    // An edit whose answer was lost goes again before any later one, which must start from its revision.
    const sent = this.#unanswered.get(photo) ?? { edit: editOf(sheet), change: this.#unsaved.get(photo) ?? 0 };
    this.#unanswered.set(photo, sent);
    try {
      const { revision, renames } = await api.edit(photo, sent.edit);
      followRenames(renames);
      this.#sheets.set(photo, { ...(this.#sheets.get(photo) ?? sheet), revision });
      this.#settle(photo, sheet.name, this.#unsaved.get(photo) === sent.change);
    } catch (error) {
      if (error instanceof RequestError && !error.isRetryable) return this.#takeBack(photo, sheet, error);
      this.failure = messageOf(error);
      this.keepUnsaved();
      this.onChange();
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }

  /**
   * For when an edit has had its answer.
   * @type {(photo: number, name: string, wasLast: boolean) => void}
   */
  #settle(photo, name, wasLast) {
    this.failure = "";
    this.#unanswered.delete(photo);
    if (wasLast) this.#unsaved.delete(photo);
    if (this.#drafted.delete(photo)) keepDraft(name);
  }

  /** @type {(photo: number, sent: Sheet, refusal: RequestError) => Promise<void>} */
  async #takeBack(photo, sent, refusal) {
    const why = refusal.status === CONFLICT ? "it was changed elsewhere, and now shows that" : refusal.message;
    toast(`Your last change to ${sent.name} was not saved: ${why}.`, true);
    this.#forget(photo);
    this.#sheets.delete(photo);
    this.#settle(photo, sent.name, true);
    await this.load(photo).catch(showError);
  }
}
