// The open photo: its labels, its suggestions, and what the user can do to them.

import { api, RequestError } from "./api.js";
import { make, messageOf, part } from "./dom.js";
import { iou, moved, rounded, stretched } from "./geometry.js";
import { picture } from "./pictures.js";
import { onRename, renameCount, renamed, renamerSince } from "./renames.js";
import { Stage } from "./stage.js";

/** @import { Box, Rect } from "./api.js" */
/** @import { Classes } from "./classes.js" */
/** @import { Point } from "./geometry.js" */
/** @import { Sheets } from "./sheets.js" */

/** A photo that comes sooner than this needs no word about it. */
const PATIENCE_MILLISECONDS = 250;
/** What has shown for less than this has not been seen, so Enter was not meant for it. */
const REACTION_MILLISECONDS = 400;
/** A box of the user's stands for every suggestion that it overlaps by more than this IoU, as on the server. */
const SAME_OBJECT_IOU = 0.5;
/** One that is drawn anew also stands for the nearest loose suggestion of its class, from this IoU. */
const LOOSE_IOU = 0.2;

/** @type {(box: Box) => Box} */
const asLabel = ({ label, box }) => ({ label, box: rounded(box) });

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
  /** @type {Box[]} all that the model offered, including those that have since been accepted or dropped */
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
  #areHidden = false;
  #sheets;
  #classes;
  onChange = () => {};

  /**
   * @param {Sheets} sheets
   * @param {Classes} classes
   */
  constructor(sheets, classes) {
    this.#sheets = sheets;
    this.#classes = classes;
    this.stage.onSelect = (position) => this.select(position);
    this.stage.onReshape = (rect) => this.#replaceSelected({ box: rounded(rect) });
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

  /** Whether the user has had time to see what finishing would confirm. */
  get mayFinish() {
    const isUnseen = performance.now() < this.#heldUntil || (this.#areArriving && this.suggestions.length > 0);
    return !this.isOpening && !this.stage.isDragging && !(this.sheet && !this.sheet.finished && isUnseen);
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
    return this.#offered.filter(({ box }) => !gone.has(String(rounded(box))));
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

    const problem = failure || this.#sheets.get(photo)?.problem || (image ? "" : "The browser cannot show it.");
    this.photo = photo;
    this.#offered = early ?? [];
    this.#selected = -1;
    this.#isTouched = false;
    this.#areArriving = false;
    this.#isShown = !problem;
    if (isUnforeseen) this.hold();
    this.stage.showPhoto(this.sheet?.size ?? null, image);
    curtain(problem ? "This photo cannot be opened" : "", problem);
    this.onChange();
    offer.then((boxes) => isWanted() && this.#offer(boxes));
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
    const known = renameCount();
    const boxes = await api.suggestions(photo);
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
   * Shows what the model saw on a finished photo, as a suggestion.
   * @type {(found: Box) => void}
   */
  point(found) {
    this.#offered = [found];
    this.#isTouched = true;
    this.onChange();
  }

  /**
   * Suggestions that show are never replaced, since the user may be about to accept them.
   * @type {(boxes: Box[]) => void}
   */
  #offer(boxes) {
    const isBusy = this.#isTouched || this.#selected >= 0 || this.stage.isDragging;
    if (isBusy || this.#offered.length > 0 || boxes.length === 0) return;
    const opening = this.#openings;
    this.#offered = boxes;
    this.#areArriving = true;
    this.onChange();
    setTimeout(() => {
      if (opening !== this.#openings) return;
      this.#areArriving = false;
      this.onChange();
    }, REACTION_MILLISECONDS);
  }

  render() {
    const colour = (/** @type {string} */ label) => this.#classes.colourOf(label);
    /** @type {import("./stage.js").Drawn[]} */
    const drawn = [];
    for (const { box, label, ignore } of this.labels) {
      drawn.push({
        rect: box,
        text: ignore ? "ignored" : label,
        colour: colour(label),
        kind: ignore ? "ignored" : "label",
      });
    }
    for (const { box, label } of this.suggestions) {
      const kind = this.#areArriving ? "arriving" : "suggestion";
      drawn.push({ rect: box, text: `${label}?`, colour: colour(label), kind });
    }
    this.stage.showBoxes(this.#areHidden ? [] : drawn, this.#selected, colour(this.#classes.chosen));
  }

  /** @type {(areHidden: boolean) => void} */
  hideBoxes(areHidden) {
    this.#areHidden = areHidden;
    this.render();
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

  /**
   * The new box is not selected, so the next class, drag or arrow is for the next box or photo.
   * @type {(rect: Rect) => void}
   */
  #draw(rect) {
    const drawn = asLabel({ label: this.#classes.chosen, box: rect });
    const loose = this.suggestions.filter(({ label, box }) => label === drawn.label && iou(box, rect) >= LOOSE_IOU);
    loose.sort((a, b) => iou(b.box, rect) - iou(a.box, rect));
    const replaced = [...this.#suggestionsAt(rect), ...loose.slice(0, 1)];
    this.#change({ boxes: [...this.labels, drawn], dropped: this.#without(replaced) }, -1);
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
   * Changing a suggestion accepts it.
   * @type {(changed: Partial<Box>) => void}
   */
  #replaceSelected(changed) {
    const selected = this.selected;
    if (!selected) return;
    const covered = this.#suggestionsAt(changed.box);
    if (this.labels.includes(selected)) {
      const boxes = this.labels.map((box) => (box === selected ? { ...box, ...changed } : box));
      this.#change({ boxes, dropped: this.#without(covered) }, this.#selected);
    } else {
      const boxes = [...this.labels, { ...asLabel(selected), ...changed }];
      this.#change({ boxes, dropped: this.#without([selected, ...covered]) }, this.labels.length);
    }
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
    if (String(box) !== String(this.selected.box)) this.#replaceSelected({ box });
  }

  removeSelected() {
    const selected = this.selected;
    if (!selected) return;
    if (this.labels.includes(selected)) this.#change({ boxes: this.labels.filter((box) => box !== selected) }, -1);
    else this.#change({ dropped: this.#without([selected]) }, -1);
  }

  dropSuggestions() {
    if (this.suggestions.length > 0) this.#change({ dropped: this.#without(this.suggestions) }, -1);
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
