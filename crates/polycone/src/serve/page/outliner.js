// From clicks and rough boxes to outlined objects, and from one object to those that look like it.

import { api } from "./api.js";
import { counted, showError, toast } from "./dom.js";
import { iou, rounded } from "./geometry.js";
import { cutTo } from "./outlines.js";
import { Preview } from "./preview.js";
import { renameCount, renamed, renamerSince } from "./renames.js";
import { waitFor } from "./waiting.js";

/** @import { Box, Learner, Prompt, Rect } from "./api.js" */
/** @import { Classes } from "./classes.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Point } from "./geometry.js" */
/** @import { Choice } from "./preview.js" */
/** @import { Sheets } from "./sheets.js" */
/** @import { Tools } from "./tools.js" */

/** A drawn box snaps only to an object whose own box overlaps it by this much. */
const MIN_SNAP_IOU = 0.35;
/** A click whose object overlaps a label by more than this was a second click on that. */
const SAME_LABEL_IOU = 0.85;
/** Like objects come unasked until the model has learned from so many photos, after a class's first few in a photo. */
const PHOTOS_FOR_MODEL_ALONE = 8;
const UNASKED_SEARCHES = 2;

export class Outliner {
  /** @type {WeakMap<Rect, Choice>} how each label that was outlined here came about, by its box, which outlasts its class */
  #origins = new WeakMap();
  /** @type {Map<number, Promise<unknown>>} the last few photos that the server has been asked to prepare */
  #prepared = new Map();
  /** @type {Promise<unknown>} each change waits for the last, since it may be about what that gives */
  #changes = Promise.resolve();
  #preview = new Preview((point) => this.#choose(this.#pointAt(point)));
  /** @type {object[]} one for each click that has yet to get its outline */
  #clicks = [];
  /** @type {Promise<unknown> | undefined} the search for like objects, while there is one */
  search;
  /** What the preview is for. */
  #context = "";
  /** @type {Learner | undefined} */
  learner;
  #editor;
  #sheets;
  #classes;
  #tools;

  /**
   * @param {Editor} editor
   * @param {Sheets} sheets
   * @param {Classes} classes
   * @param {Tools} tools
   */
  constructor(editor, sheets, classes, tools) {
    this.#editor = editor;
    this.#sheets = sheets;
    this.#classes = classes;
    this.#tools = tools;
    const { stage } = editor;
    this.#preview.onChange = (box) => stage.showPreview(box);
    stage.onHover = (point) => this.#preview.follow(tools.isReady ? point : null);
    stage.onPoint = (point) => this.#add(point);
    stage.onRefine = (point, isInside) => this.#refine(point, isInside);
    editor.onDraw = (label) => this.#drawn(label);
    editor.onReshape = (old, label) => this.#reshaped(old, label);
  }

  /** The object that keys and further clicks are about: the selected one, or else the one that was just made. */
  get subject() {
    return this.#editor.selected ?? this.#latest;
  }

  get #latest() {
    const last = this.#editor.labels.at(-1);
    return last && this.#origins.has(last.box) ? last : undefined;
  }

  /** What resolves once every click has its label, if any has yet to. */
  get pendingClicks() {
    return this.#clicks.length > 0 ? this.#changes : undefined;
  }

  /** Says whether there was one that had yet to get its outline. */
  takeBackClick() {
    return this.#clicks.pop() !== undefined;
  }

  /** Whether the subject has been snapped to its object, from a box that can be had back. */
  get isSnapped() {
    const origin = this.subject && this.#origins.get(this.subject.box);
    return Boolean(origin?.prompt.box) && origin?.position !== -1;
  }

  /** Whether it is such a box. */
  get isAsDrawn() {
    return (this.subject && this.#origins.get(this.subject.box))?.position === -1;
  }

  /** Drops a preview that no longer holds. */
  update() {
    const { wanted, labels, selected } = this.#editor;
    const context = JSON.stringify([wanted, labels.length, this.#classes.chosen, Boolean(selected)]);
    if (context !== this.#context) this.#preview.clear();
    this.#context = context;
  }

  /** @type {(photo: number) => Promise<unknown>} */
  prepare(photo) {
    if (!this.#tools.isReady) return Promise.resolve();
    const prepared = this.#prepared.get(photo) ?? api.prepare(photo).catch(() => this.#prepared.delete(photo));
    this.#prepared = new Map([...[...this.#prepared].filter(([own]) => own !== photo).slice(-2), [photo, prepared]]);
    return prepared;
  }

  /** @type {(point: Point) => Prompt} */
  #pointAt(point) {
    return { label: this.#classes.chosen, inside: [point], outside: [], view: this.#editor.stage.zoomedView };
  }

  /** @type {(prompt: Prompt) => Promise<Choice>} */
  async #choose(prompt) {
    const { photo } = this.#editor;
    const known = renameCount();
    await this.prepare(photo);
    return { prompt, choices: renamed(await api.outlines(photo, prompt), renamerSince(known)), position: 0 };
  }

  /**
   * Runs a change after those before it, for as long as the photo is open. The photo cannot be finished meanwhile.
   * @type {(change: (isOpen: () => boolean) => Promise<unknown>) => void}
   */
  #inTurn(change) {
    if (!this.#tools.isReady) {
      toast(this.#tools.excuse);
      return;
    }
    const isOpen = this.#editor.whileOpen();
    this.#changes = this.#changes.then(() => isOpen() && change(isOpen)).catch(showError);
    waitFor("Outlining…", this.#editor.holdUntil(this.#changes));
  }

  /**
   * What a label becomes with the chosen outline or, at position −1, with the box that was drawn.
   * @type {(label: Partial<Box> & {label: string}, origin: Choice) => Box | undefined}
   */
  #made({ outline: _, mask: __, ...label }, origin) {
    const { box, outline } = origin.choices[origin.position] ?? { box: origin.prompt.box };
    if (!box) return undefined;
    const made = { ...label, box: rounded(box), ...(outline && this.#tools.keepsOutlines ? { outline } : {}) };
    this.#origins.set(made.box, origin);
    return made;
  }

  /** @type {(old: Box, origin: Choice, amends?: boolean) => void} */
  #replace(old, origin, amends = false) {
    const current = this.#editor.labels.find(({ box }) => box === old.box) ?? old;
    const made = this.#made(current, origin);
    if (made) this.#editor.replace(current, made, amends);
  }

  /** @type {(point: Point) => void} */
  #add(point) {
    const prompt = this.#pointAt(point);
    const previewed = this.#preview.at(point);
    const click = {};
    const settle = () => {
      this.#clicks = this.#clicks.filter((other) => other !== click);
    };
    if (this.#tools.isReady) this.#clicks.push(click);
    this.#inTurn(async (isOpen) => {
      const origin = previewed ?? (await this.#choose(prompt));
      const best = origin.choices[origin.position];
      const made = best && this.#made({ label: best.label }, origin);
      if (!isOpen() || !this.#clicks.includes(click)) return;
      if (!made) return toast("Nothing could be outlined there. Draw a box round the object.");
      if (this.#editor.labels.some(({ box }) => iou(box, made.box) > SAME_LABEL_IOU)) return;
      this.#editor.add(made);
      this.#findUnasked(made.label);
    });
    this.#changes = this.#changes.then(settle);
  }

  /** @type {(label: Box) => Prompt} */
  #promptOf(label) {
    const origin = this.#origins.get(label.box)?.prompt;
    return { ...(origin ?? { box: label.box, inside: [], outside: [] }), label: label.label };
  }

  /**
   * Snaps a label, unless it has been changed or removed meanwhile.
   * @type {(label: Box, isOpen: () => boolean, isNew: boolean) => Promise<void>}
   */
  async #snap(label, isOpen, isNew) {
    const origin = await this.#choose(this.#promptOf(label));
    origin.choices = origin.choices.filter(({ box }) => iou(box, label.box) >= MIN_SNAP_IOU);
    if (!isOpen()) return;
    if (origin.choices.length > 0) this.#replace(label, origin, isNew);
    else if (!isNew) toast("No object fills this box.");
  }

  /** @type {(label: Box) => void} */
  #drawn(label) {
    if (!this.#tools.isReady) return;
    this.#origins.set(label.box, { prompt: this.#promptOf(label), choices: [], position: -1 });
    this.#inTurn(async (isOpen) => {
      if (this.#tools.snapsBoxes) await this.#snap(label, isOpen, true);
      if (isOpen()) this.#findUnasked(label.label);
    });
  }

  /**
   * A box that is moved or resized stays as it is put. An outline that nobody has worked on follows it.
   * @type {(old: Box, label: Box) => void}
   */
  #reshaped(old, label) {
    const { prompt, position = 0 } = this.#origins.get(old.box) ?? {};
    const isUnworked = prompt && position <= 0 && prompt.inside.length + prompt.outside.length <= Number(!prompt.box);
    if (old.outline && (isUnworked || this.#editor.wasOffered(old))) this.#refit(label);
  }

  /** @type {(label: Box) => void} */
  #refit(label) {
    if (!this.#tools.isReady) return;
    /** @type {Choice} */
    const origin = { prompt: this.#promptOf(label), choices: [], position: -1 };
    this.#origins.set(label.box, origin);
    this.#inTurn(async (isOpen) => {
      if (!this.#editor.labels.includes(label)) return;
      const { choices } = await this.#choose(origin.prompt);
      const refitted = { ...label, outline: cutTo(choices[0]?.outline ?? [], label.box) };
      if (isOpen()) this.#editor.replace(label, refitted, true);
    });
  }

  /** @type {(change: (subject: Box, isOpen: () => boolean) => Promise<unknown>) => void} */
  #withSubject(change) {
    const { labels, selected } = this.#editor;
    const position = selected ? labels.indexOf(selected) : -1;
    this.#inTurn(async (isOpen) => {
      // An earlier change may have replaced it, and another box may have been selected since.
      const isInPlace = this.#editor.labels.length >= labels.length;
      const subject = selected ? (isInPlace && this.#editor.labels[position]) || selected : this.#latest;
      return subject ? change(subject, isOpen) : toast("Click on an object or select a box first.");
    });
  }

  /** @type {(point: Point, isInside: boolean) => void} */
  #refine(point, isInside) {
    if (!this.subject && !isInside) return;
    this.#withSubject(async (subject, isOpen) => {
      const prompt = this.#promptOf(subject);
      const side = isInside ? "inside" : "outside";
      const origin = await this.#choose({ ...prompt, [side]: [...prompt[side], point] });
      if (isOpen() && origin.choices.length > 0) this.#replace(subject, origin);
    });
  }

  /** Goes on to the next outline that the same clicks or box may mean. */
  cycle() {
    this.#withSubject(async (subject, isOpen) => {
      const origin = this.#origins.get(subject.box);
      if (!origin?.choices.length) return this.#snap(subject, isOpen, false);
      if (origin.choices.length === 1 && origin.position === 0) return toast("There is no other outline for it.");
      return this.#replace(subject, { ...origin, position: (origin.position + 1) % origin.choices.length });
    });
  }

  /** Gives the drawn box back, or snaps a box that is as it was drawn. */
  toggleSnap() {
    this.#withSubject(async (subject, isOpen) => {
      const origin = this.#origins.get(subject.box);
      if (origin && this.isSnapped) this.#replace(subject, { ...origin, position: -1 });
      else await this.#snap(subject, isOpen, false);
    });
  }

  /**
   * Gives a label an outline within its box, if the folder keeps them.
   * @type {(label: Box) => void}
   */
  complete(label) {
    if (this.#tools.keepsOutlines && !label.outline) this.#refit(label);
  }

  /** @type {(label: string) => void} */
  #findUnasked(label) {
    const isEarly = !this.learner?.has_model || this.learner.photos < PHOTOS_FOR_MODEL_ALONE;
    const examples = this.#editor.labels.filter((own) => own.label === label).length;
    const isWanted = this.#tools.offersLookAlikes && !this.#editor.hasDroppedAll && !this.#editor.sheet?.finished;
    if (isEarly && isWanted && examples <= UNASKED_SEARCHES) this.#find(label, false).catch(() => {});
  }

  /**
   * Gives the number of objects that it has offered.
   * @type {(label: string, isAsked: boolean) => Promise<number>}
   */
  async #find(label, isAsked) {
    const { photo } = this.#editor;
    const isOpen = this.#editor.whileOpen();
    const known = renameCount();
    const found = this.#sheets.saved().then(() => api.lookAlikes(photo, label));
    const offer = (/** @type {Box[]} */ boxes) =>
      isOpen() ? this.#editor.offerLookAlikes(renamed(boxes, renamerSince(known)), isAsked) : 0;
    const search = found.then(offer).finally(() => {
      if (this.search === search) this.search = undefined;
    });
    this.search = search;
    return waitFor("Looking for like objects…", search);
  }

  findLookAlikes() {
    this.#inTurn(async (isOpen) => {
      const label = this.subject?.label ?? this.#classes.chosen;
      if (!this.#editor.labels.some((own) => own.label === label))
        return toast(`Label one “${label}” in this photo first, as an example.`);
      const tell = (/** @type {number} */ count) => isOpen() && toast(`Found ${counted(count, "more like object")}.`);
      this.#find(label, true).then(tell, showError);
    });
  }
}
