// The open photo: its labels, its suggestions, and what the user can do to them.

import { api, RequestError } from "./api.js";
import { make, messageOf, part } from "./dom.js";
import { containment, iou, moved, rounded, SAME_OBJECT_IOU, stretched } from "./geometry.js";
import { boundsOf, boxFor } from "./outlines.js";
import { picture } from "./pictures.js";
import { onRename, renameCount, renamed, renamerSince } from "./renames.js";
import { Stage } from "./stage.js";
import { waitFor } from "./waiting.js";

/** @import { Box, Outline, Rect } from "./api.js" */
/** @import { Classes } from "./classes.js" */
/** @import { Point } from "./geometry.js" */
/** @import { Sheets } from "./sheets.js" */

/** A photo that comes sooner than this needs no word about it. */
const PATIENCE_MILLISECONDS = 250;
/** What has shown for less than this has not been seen, so Enter was not meant for it. */
const REACTION_MILLISECONDS = 400;
/** A new label stands for the suggestions on its object, and also for the nearest loose suggestion of its class, from this IoU. */
const LOOSE_IOU = 0.2;
/** An outline stays where it is when its box is moved, until the two overlap by less than this. */
const MIN_OUTLINE_IOU = 0.3;
/** A suggestion with more than this share inside a label or another suggestion is no further object. */
const SAME_OBJECT_SHARE = 0.6;

/** @type {(box: Box) => Box} */
const asLabel = ({ label, box, outline }) => ({ label, box: rounded(box), ...(outline ? { outline } : {}) });

/** Covers the photo with a message, or uncovers it. */
export function curtain(title = "", text = "") {
  part("curtain").hidden = !title;
  part("curtain").replaceChildren(make("h2", {}, title), make("p", { className: "quiet" }, text));
}

export class Editor {
  stage = new Stage();
  /** The photo that shows; −1 while none does. */
  photo = -1;
  /** The one that was asked for last. */
  wanted = -1;
  /** @type {(Box & {isLookAlike?: boolean})[]} all that was offered, including those that have since been accepted or dropped */
  #offered = [];
  /** Among the labels, and after them the suggestions. */
  #selected = -1;
  /** Once the user has started on a photo, its suggestions stay as they are. */
  #isTouched = false;
  /** Whether the photo can be seen. If not, nothing may change its labels. */
  #isShown = false;
  /** Whether the suggestions came after the photo, and so recently that they may not have been seen. */
  #areArriving = false;
  /** Until this time, finishing is taken for a key that was pressed twice. An edit ends that. */
  #heldUntil = 0;
  /** The number of times that a photo has been asked for. */
  #openings = 0;
  /** The number of outlines that are on their way. */
  #awaited = 0;
  /** @type {Promise<unknown>} */
  #asking = Promise.resolve();
  #areHidden = false;
  /** Whether the user has dropped all of this photo's suggestions at once. */
  hasDroppedAll = false;
  #sheets;
  #classes;
  onChange = () => {};
  /** @type {(label: Box) => void} */
  onDraw = () => {};
  /** @type {(old: Box, label: Box) => void} a box has been moved or resized */
  onReshape = () => {};

  /**
   * @param {Sheets} sheets
   * @param {Classes} classes
   */
  constructor(sheets, classes) {
    this.#sheets = sheets;
    this.#classes = classes;
    this.stage.onSelect = (position) => this.select(position);
    this.stage.onReshape = (rect) => this.#reshape(rounded(rect));
    this.stage.onMend = (outline) => this.#mendOutline(outline);
    this.stage.onDraw = (rect) => this.#draw(rect);
    sheets.onReplace = (photo) => photo === this.photo && this.select(-1);
    onRename((rename) => {
      this.#offered = renamed(this.#offered, rename);
    });
  }

  /** Whether a photo is on its way. Then the one on the screen is not the one that the user means. */
  get isOpening() {
    return this.wanted !== this.photo;
  }

  /** Whether the open photo has to be opened again to be seen. */
  get hasFailed() {
    return this.photo >= 0 && !this.isOpening && !this.#isShown;
  }

  /** Whether the user has had time to see what a key would confirm. */
  get hasBeenSeen() {
    const isUnseen = performance.now() < this.#heldUntil || (this.#areArriving && this.suggestions.length > 0);
    return !this.isOpening && !this.stage.isDragging && !isUnseen && this.#awaited === 0;
  }

  /** Going on from a photo that is finished, or cannot be seen, confirms nothing. */
  get mayFinish() {
    if (this.sheet && !this.sheet.finished) return this.hasBeenSeen;
    return !this.isOpening && !this.stage.isDragging && this.#awaited === 0;
  }

  /** Gives what says whether the photo that is open now still is. */
  whileOpen() {
    const opening = this.#openings;
    return () => opening === this.#openings && !this.isOpening;
  }

  /** @type {(change: Promise<unknown>) => Promise<void>} */
  async holdUntil(change) {
    this.#awaited += 1;
    await change.finally(() => {
      this.#awaited -= 1;
    });
  }

  /** For after a key or a click that may come twice. */
  hold() {
    this.#heldUntil = performance.now() + REACTION_MILLISECONDS;
  }

  get sheet() {
    const sheet = this.#sheets.get(this.photo);
    return sheet?.problem || !this.#isShown ? undefined : sheet;
  }

  get labels() {
    return this.sheet?.boxes ?? [];
  }

  /** They follow from the labels, so undoing a change brings a suggestion back. */
  get suggestions() {
    const sheet = this.sheet;
    if (!sheet) return [];
    const gone = new Set(sheet.dropped.map(String));
    const classes = new Set(sheet.boxes.map(({ label }) => label));
    const hasExample = (/** @type {Box & {isLookAlike?: boolean}} */ own) => !own.isLookAlike || classes.has(own.label);
    return this.#offered.filter((own) => hasExample(own) && !gone.has(String(rounded(own.box))));
  }

  get selected() {
    return [...this.labels, ...this.suggestions][this.#selected];
  }

  /**
   * A photo that the page chose `isUnforeseen`, and cannot be finished until there has been time to see it.
   * @type {(photo: number, isUnforeseen?: boolean) => Promise<void>}
   */
  async open(photo, isUnforeseen = false) {
    this.wanted = photo;
    this.#openings += 1;
    const opening = this.#openings;
    const isWanted = () => opening === this.#openings;
    this.stage.cancelDrag();
    const timer = setTimeout(() => isWanted() && this.#cover(), PATIENCE_MILLISECONDS);
    /** @type {Box[] | undefined} */
    let early;
    const offer = this.#fetchSuggestions(photo).catch(() => []);
    offer.then((boxes) => {
      early = boxes;
    });
    const image = await picture(photo).catch(() => undefined);
    // While the server is down, work can go on with the photos that are at hand.
    const mayGoOn = (/** @type {unknown} */ error) =>
      error instanceof RequestError && error.isRetryable && image && this.#sheets.get(photo);
    const failure = await this.#sheets.load(photo).then(
      () => "",
      (error) => (mayGoOn(error) ? "" : messageOf(error)),
    );
    clearTimeout(timer);
    if (!isWanted()) return;

    const problem = failure || this.#sheets.get(photo)?.problem || (image ? "" : "The browser cannot show it");
    this.photo = photo;
    this.#offered = early ?? [];
    this.#selected = -1;
    this.#isTouched = false;
    this.hasDroppedAll = false;
    this.#areArriving = false;
    this.#isShown = !problem;
    if (isUnforeseen) this.hold();
    this.stage.showPhoto(this.sheet?.size ?? null, image);
    if (problem) curtain("This photo cannot be opened", `${problem}. Replace its file, or press Enter to go on.`);
    else curtain();
    this.onChange();
    const shown = early ? offer : waitFor("Looking for suggestions…", offer);
    shown.then((boxes) => isWanted() && this.#offer(boxes));
  }

  #cover() {
    this.#isShown = false;
    this.stage.showPhoto(null);
    curtain("Opening…");
    this.onChange();
  }

  /** @type {(photo: number) => Promise<Box[]>} */
  async #fetchSuggestions(photo) {
    // The server offers none for a photo that it still takes for finished.
    if (this.#sheets.isUnsaved(photo)) await this.#sheets.saved();
    // One request at a time, so that running through the photos leaves none behind.
    await this.#asking;
    if (photo !== this.wanted) return [];
    const known = renameCount();
    const asking = api.suggestions(photo);
    this.#asking = asking.catch(() => {});
    const boxes = await asking;
    return renamed(boxes, renamerSince(known));
  }

  /** For when the model has learned more. */
  async suggestAgain() {
    const opening = this.#openings;
    if (!this.sheet || this.isOpening || this.#offered.length > 0) return;
    const boxes = await this.#fetchSuggestions(this.photo).catch(() => []);
    if (opening === this.#openings) this.#offer(boxes);
  }

  /**
   * Suggestions that show are never replaced, since the user may be about to accept them.
   * @type {(boxes: Box[]) => void}
   */
  #offer(boxes) {
    const isBusy = this.#isTouched || this.#selected >= 0 || this.stage.isDragging;
    if (isBusy || this.#offered.length > 0 || boxes.length === 0) return;
    this.#arrive(boxes);
  }

  /**
   * Adds those that are on no label or suggestion, and gives their number. If they are asked for, they also come where
   * suggestions were dropped, and reopen a finished photo.
   * @type {(boxes: Box[], isAsked: boolean) => number}
   */
  offerLookAlikes(boxes, isAsked) {
    const { dropped = [], finished } = this.sheet ?? {};
    const isApart = (/** @type {Rect} */ rect, /** @type {Rect[]} */ others) =>
      others.every((other) => containment(rect, other) <= SAME_OBJECT_SHARE);
    const taken = [...[...this.labels, ...this.suggestions].map(({ box }) => box), ...(isAsked ? [] : dropped)];
    const fresh = boxes.filter(({ box }) => isApart(box, taken));
    if (fresh.length === 0 || (finished && !isAsked)) return 0;
    const places = fresh.map(({ box }) => box);
    const stillDropped = dropped.filter((rect) => isApart(rect, places));
    this.#offered = this.#offered.filter(({ box }) => isApart(box, places));
    if (finished || stillDropped.length < dropped.length) this.#change({ dropped: stillDropped, finished: false }, -1);
    this.#arrive(fresh.map((own) => ({ ...own, isLookAlike: true })));
    return fresh.length;
  }

  /** @type {(box: Box) => boolean} */
  wasOffered({ outline }) {
    return this.#offered.some((own) => own.outline === outline);
  }

  /** @type {(boxes: Box[]) => void} */
  #arrive(boxes) {
    const opening = this.#openings;
    this.#offered = [...this.#offered, ...boxes];
    this.#areArriving = true;
    this.onChange();
    setTimeout(() => {
      if (opening !== this.#openings) return;
      this.#areArriving = false;
      this.onChange();
    }, REACTION_MILLISECONDS);
  }

  /** @type {(proposed: Box | null | undefined) => void} */
  render(proposed) {
    const colour = (/** @type {string} */ label) => this.#classes.colourOf(label);
    /** @type {import("./shapes.js").Drawn[]} */
    const drawn = [];
    for (const { box, label, ignore, outline } of this.labels) {
      drawn.push({
        rect: box,
        outline,
        text: ignore ? "ignored" : label,
        colour: colour(label),
        kind: ignore ? "ignored" : "label",
      });
    }
    for (const { box, label, outline } of this.suggestions) {
      const kind = this.#areArriving ? "arriving" : "suggestion";
      drawn.push({ rect: box, outline, text: `${label}?`, colour: colour(label), kind });
    }
    if (proposed) drawn.push({ rect: proposed.box, text: `${proposed.label}?`, colour: "#fff", kind: "proposal" });
    this.stage.showBoxes(this.#areHidden ? [] : drawn, this.#selected, colour(this.#classes.chosen));
  }

  /** @type {(areHidden: boolean) => void} */
  hideBoxes(areHidden) {
    this.#areHidden = areHidden;
    this.onChange();
  }

  /** @type {(position: number) => void} */
  select(position) {
    this.#selected = position;
    this.onChange();
  }

  /** @type {(step: 1 | -1) => void} */
  selectNext(step) {
    const count = this.labels.length + this.suggestions.length;
    if (count > 0) this.select((Math.max(this.#selected, step < 0 ? 0 : -1) + step + count) % count);
  }

  /** @type {(changed: Partial<import("./api.js").Labels>, selected: number) => void} */
  #change(changed, selected) {
    if (!this.sheet || this.isOpening) return;
    this.#isTouched = true;
    this.#heldUntil = 0;
    this.#selected = selected;
    this.#sheets.change(this.photo, changed);
  }

  /** @type {(rect: Rect) => void} */
  #draw(rect) {
    const label = asLabel({ label: this.#classes.chosen, box: rect });
    this.add(label);
    if (this.labels.includes(label)) this.onDraw(label);
  }

  /**
   * The new label is not selected, so the next class, drag or arrow is for the next box or photo.
   * @type {(added: Box) => void}
   */
  add(added) {
    const rect = added.box;
    const loose = this.suggestions.filter(({ label, box }) => label === added.label && iou(box, rect) >= LOOSE_IOU);
    loose.sort((a, b) => iou(b.box, rect) - iou(a.box, rect));
    const replaced = [...this.#suggestionsAt(rect), ...loose.slice(0, 1)];
    this.#change({ boxes: [...this.labels, added], dropped: this.#without(replaced) }, -1);
  }

  /** @type {(rect: Rect | undefined) => Box[]} */
  #suggestionsAt(rect) {
    return rect ? this.suggestions.filter(({ box }) => iou(box, rect) > SAME_OBJECT_IOU) : [];
  }

  /**
   * The suggestions that have been dealt with, and these too.
   * @type {(suggestions: Box[]) => Rect[]}
   */
  #without(suggestions) {
    return [...(this.sheet?.dropped ?? []), ...[...new Set(suggestions)].map(({ box }) => rounded(box))];
  }

  /**
   * Changing a suggestion accepts it. With `amends`, it completes the change that made `old`.
   * @type {(old: Box, label: Box, amends?: boolean) => void}
   */
  replace(old, label, amends = false) {
    const covered = String(old.box) === String(label.box) ? [] : this.#suggestionsAt(label.box);
    const selected = this.selected;
    if (this.labels.includes(old)) {
      const changed = { boxes: this.labels.map((own) => (own === old ? label : own)), dropped: this.#without(covered) };
      const position = selected && this.labels.includes(selected) ? this.#selected : -1;
      if (!amends) return this.#change(changed, position);
      if (covered.length > 0) this.#selected = position;
      this.#sheets.amend(this.photo, changed, old);
    } else if (this.suggestions.includes(old)) {
      this.#change({ boxes: [...this.labels, label], dropped: this.#without([old, ...covered]) }, this.labels.length);
    }
  }

  /**
   * Takes out one label, puts in another, or both.
   * @type {(old: Box | undefined, label: Box | undefined) => void}
   */
  mend(old, label) {
    this.#change({ boxes: [...this.labels.filter((own) => own !== old), ...(label ? [label] : [])] }, -1);
  }

  /** @type {(changed: Partial<Box>) => Box | undefined} */
  #replaceSelected(changed) {
    const selected = this.selected;
    if (!selected) return undefined;
    const label = { ...(this.labels.includes(selected) ? selected : asLabel(selected)), ...changed };
    this.replace(selected, label);
    return label;
  }

  /** @type {(box: Rect) => void} */
  #reshape(box) {
    const old = this.selected;
    const hasLeft = old?.outline?.length && iou(boundsOf(old.outline), box) < MIN_OUTLINE_IOU;
    const label = this.#replaceSelected(hasLeft ? { box, outline: [] } : { box });
    if (old && label) this.onReshape(old, label);
  }

  /** @type {(outline: Outline) => void} */
  #mendOutline(outline) {
    if (this.selected) this.#replaceSelected({ outline, box: boxFor(this.selected, outline), mask: undefined });
  }

  /** @type {(label: string) => void} */
  relabel(label) {
    if (this.selected?.label !== label) this.#replaceSelected({ label });
  }

  toggleIgnored() {
    this.#replaceSelected({ ignore: !this.selected?.ignore });
  }

  /** @type {(by: Point, resizes: boolean) => void} */
  nudge(by, resizes) {
    if (!this.selected || !this.sheet) return;
    const box = rounded((resizes ? stretched : moved)(this.selected.box, by, this.sheet.size));
    if (String(box) !== String(this.selected.box)) this.#reshape(box);
  }

  removeSelected() {
    const selected = this.selected;
    if (!selected) return;
    if (this.labels.includes(selected)) this.#change({ boxes: this.labels.filter((box) => box !== selected) }, -1);
    else this.#change({ dropped: this.#without([selected]) }, -1);
  }

  dropSuggestions() {
    if (this.suggestions.length === 0) return;
    this.hasDroppedAll = true;
    this.#change({ dropped: this.#without(this.suggestions) }, -1);
  }

  /** The selected suggestion, or else all. */
  accept() {
    const all = this.suggestions;
    const chosen = this.selected && all.includes(this.selected) ? [this.selected] : all;
    if (chosen.length > 0)
      this.#change({ boxes: [...this.labels, ...chosen.map(asLabel)], dropped: this.#without(chosen) }, -1);
  }

  finish() {
    if (this.sheet?.finished) return;
    const accepted = this.suggestions;
    this.#change(
      { boxes: [...this.labels, ...accepted.map(asLabel)], dropped: this.#without(accepted), finished: true },
      -1,
    );
  }

  reopen() {
    if (this.sheet?.finished) this.#change({ finished: false }, -1);
  }
}
