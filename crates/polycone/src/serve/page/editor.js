// The open photo: its labels, its suggestions, and what the user can do to them.

import { api } from "./api.js";
import { complain, make, messageOf, part } from "./dom.js";
import { moved, rounded } from "./geometry.js";
import { picture } from "./pictures.js";
import { Stage } from "./stage.js";

/** @import { Box, Rect } from "./api.js" */
/** @import { Classes } from "./classes.js" */
/** @import { Point } from "./geometry.js" */
/** @import { Sheets } from "./sheets.js" */

/** A photo that comes sooner than this needs no word about it. */
const PATIENCE_MILLISECONDS = 250;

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
  }

  get sheet() {
    const sheet = this.#sheets.get(this.photo);
    return sheet?.problem ? undefined : sheet;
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

  /** @type {(photo: number) => Promise<void>} */
  async open(photo) {
    this.wanted = photo;
    const timer = setTimeout(() => this.wanted === photo && curtain("Opening…"), PATIENCE_MILLISECONDS);
    const offer = api.suggestions(photo).catch(() => []);
    const image = await picture(photo).catch(() => undefined);
    const failure = await this.#sheets.load(photo).then(() => "", messageOf);
    clearTimeout(timer);
    if (this.wanted !== photo) return;

    this.photo = photo;
    this.#offered = [];
    this.#selected = -1;
    this.#isTouched = false;
    const problem = failure || this.#sheets.get(photo)?.problem || (image ? "" : "The browser cannot show it.");
    this.stage.showPhoto(problem ? null : (this.sheet?.size ?? null), image);
    curtain(problem ? "This photo cannot be opened" : "", problem);
    this.onChange();
    offer.then((boxes) => this.#offer(photo, boxes));
  }

  /** For when the model has learned more. */
  async suggestAgain() {
    const photo = this.photo;
    if (this.sheet) await api.suggestions(photo).then((boxes) => this.#offer(photo, boxes), complain);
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

  forgetSuggestions() {
    this.#offered = [];
    this.#isTouched = false;
  }

  /** @type {(photo: number, boxes: Box[]) => void} */
  #offer(photo, boxes) {
    const isBusy = this.#isTouched || this.#selected >= 0 || this.stage.isDragging;
    if (photo !== this.photo || isBusy) return;
    this.#offered = boxes;
    this.onChange();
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
      drawn.push({ rect: box, text: `${label}?`, colour: colour(label), kind: "suggestion" });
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
    if (!this.sheet) return;
    this.#isTouched = true;
    this.#selected = selected;
    this.#sheets.change(this.photo, changed);
  }

  /** @type {(rect: Rect) => void} */
  #draw(rect) {
    this.#change({ boxes: [...this.labels, asLabel({ label: this.#classes.chosen, box: rect })] }, this.labels.length);
  }

  /**
   * The suggestions that have been dealt with, and these too.
   * @type {(suggestions: Box[]) => Rect[]}
   */
  #without(suggestions) {
    return [...(this.sheet?.dropped ?? []), ...suggestions.map(({ box }) => rounded(box))];
  }

  /**
   * Changing a suggestion accepts it.
   * @type {(changed: Partial<Box>) => void}
   */
  #replaceSelected(changed) {
    const selected = this.selected;
    if (!selected) return;
    if (this.labels.includes(selected)) {
      this.#change(
        { boxes: this.labels.map((box) => (box === selected ? { ...box, ...changed } : box)) },
        this.#selected,
      );
    } else {
      const boxes = [...this.labels, { ...asLabel(selected), ...changed }];
      this.#change({ boxes, dropped: this.#without([selected]) }, this.labels.length);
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
  nudge([dx, dy], resizes) {
    if (!this.selected || !this.sheet) return;
    const [x, y, w, h] = this.selected.box;
    /** @type {Rect} */
    const stretched = [x, y, Math.max(1, w + dx), Math.max(1, h + dy)];
    this.#replaceSelected({ box: rounded(resizes ? stretched : moved([x, y, w, h], [dx, dy], this.sheet.size)) });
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
