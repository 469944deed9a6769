// The review of disputed labels: their cards, and the mend that is proposed on a photo.

import { api } from "./api.js";
import { dialog, make, part, shape, showDialog, showError } from "./dom.js";
import { iou, SAME_OBJECT_IOU } from "./geometry.js";
import { thumbnail } from "./pictures.js";
import { onRename, renamed } from "./renames.js";

/** @import { Box, Dispute, Learner } from "./api.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Sheets } from "./sheets.js" */

const TITLE = "Review";
/** A dispute's picture shows so many times its box. */
const CONTEXT_RATIO = 2.2;

/** @type {(dispute: Dispute) => {question: string, mend: string}} */
export function wordsFor({ kind, labelled, found }) {
  return {
    unlabelled: { question: `An unlabelled “${found?.label}”?`, mend: "Add it" },
    mislabelled: { question: `“${found?.label}”, not “${labelled?.label}”?`, mend: "Change its class" },
    misplaced: { question: `A misplaced “${labelled?.label}”?`, mend: "Move it" },
    repeated: { question: "Labelled twice?", mend: "Remove the copy" },
    unseen: { question: `No “${labelled?.label}” here?`, mend: "Remove it" },
  }[kind];
}

/** @type {(box: Box | null, role: string) => SVGElement[]} */
function frame(own, role) {
  if (!own) return [];
  const [x, y, width, height] = own.box;
  return [shape("rect", { class: role, x, y, width, height })];
}

/** @type {(dispute: Dispute, open: () => void, dismiss: () => void) => HTMLElement} */
function card(dispute, open, dismiss) {
  const [x, y, w, h] = (dispute.labelled ?? dispute.found)?.box ?? [0, 0, 0, 0];
  const [width, height] = dispute.size;
  const across = Math.min(width, CONTEXT_RATIO * Math.max(w, h));
  const down = Math.min(height, CONTEXT_RATIO * Math.max(w, h));
  const left = Math.max(0, Math.min(width - across, x + (w - across) / 2));
  const top = Math.max(0, Math.min(height - down, y + (h - down) / 2));
  const image = shape("image", { width, height, preserveAspectRatio: "none" });
  const frames = [...frame(dispute.labelled, "labelled"), ...frame(dispute.found, "found")];
  const { question } = wordsFor(dispute);
  const button = make(
    "button",
    { className: "open", title: question, onclick: open },
    shape("svg", { viewBox: `${left} ${top} ${across} ${down}` }, image, ...frames),
    make("div", { className: "cut" }, question),
    make("div", { className: "cut quiet" }, dispute.name),
  );
  thumbnail(dispute.photo, button, (address) => image.setAttribute("href", address));
  const title = "The labels are right";
  return make(
    "div",
    {},
    button,
    make("button", { className: "dismiss", title, ariaLabel: title, onclick: dismiss }, "✕"),
  );
}

/** @type {(learner: Learner | undefined, count: number) => string} */
function introduction(learner, count) {
  const isLearning = learner?.activity === "training" || learner?.activity === "preparing";
  const more = isLearning ? " It is learning your latest labels, and the list then follows." : "";
  if (count > 0) return `Solid boxes are yours, and dashed ones the model's. ✕ says that yours are right.${more}`;
  if (learner?.has_model) return `The model disputes none of your labels.${more}`;
  return `There is nothing to review until the model has learned.${more}`;
}

export class Review {
  /** @type {Dispute | undefined} the one that a photo was last opened for */
  #current;
  /** @type {() => boolean} */
  #isOnItsPhoto = () => false;
  #isDismissed = false;
  /** The number of labels in its photo when that was opened. */
  #labelCount = 0;
  /** What the dialog shows. */
  #shown = "";
  /** @type {Promise<unknown>} */
  #dismissals = Promise.resolve();
  #editor;
  #sheets;
  /** @type {Learner | undefined} */
  #learner;
  /** @type {(photo: number) => Promise<void>} */
  onOpen = async () => {};
  /** @type {(label: Box) => void} */
  onMend = () => {};

  /**
   * @param {Editor} editor
   * @param {Sheets} sheets
   */
  constructor(editor, sheets) {
    this.#editor = editor;
    this.#sheets = sheets;
    onRename((rename) => {
      const own = this.#current;
      if (!own) return;
      for (const role of /** @type {const} */ (["labelled", "found", "mended"]))
        own[role] = own[role] && (renamed([own[role]], rename)[0] ?? null);
    });
  }

  /** Whether the open photo was opened from here. Going on from it leads to the next dispute. */
  get isUnderWay() {
    return this.#isOnItsPhoto();
  }

  /** @type {(dispute: Dispute) => Box | undefined} */
  #labelOf({ labelled }) {
    const isIt = (/** @type {Box} */ own) => own.label === labelled?.label && String(own.box) === String(labelled.box);
    return this.#editor.labels.findLast((own) => isIt(own) && !own.ignore);
  }

  /** The open photo's dispute, for as long as it holds. It follows from the labels, so Undo brings it back. */
  get proposal() {
    const dispute = this.#current;
    if (!dispute || !this.isUnderWay || this.#isDismissed || !this.#editor.sheet) return undefined;
    const { labels } = this.#editor;
    const { labelled, mended } = dispute;
    const isThere = (/** @type {Box} */ own) =>
      own.label === mended?.label && iou(own.box, mended.box) > SAME_OBJECT_IOU;
    // A label that the user has added since, of any class, or has removed, is the user's own mend.
    const isSettled = labels.some(isThere) || labels.length !== this.#labelCount;
    return isSettled || (labelled && !this.#labelOf(dispute)) ? undefined : dispute;
  }

  /** The photo stays finished. */
  apply() {
    const dispute = this.proposal;
    if (!dispute || !this.#editor.hasBeenSeen) return;
    const old = this.#labelOf(dispute);
    const mended = dispute.mended && { ...(old?.parts ? { parts: old.parts } : {}), ...dispute.mended };
    this.#editor.mend(old, mended ?? undefined);
    this.#editor.hold();
    if (mended) this.onMend(mended);
  }

  dismissProposal() {
    if (!this.proposal || !this.#editor.hasBeenSeen) return;
    this.#dismiss(this.proposal);
    this.#isDismissed = true;
    this.#editor.select(-1);
  }

  /** @type {(dispute: Dispute) => void} */
  #dismiss(dispute) {
    this.#dismissals = this.#dismissals.then(() => api.dismiss(dispute)).catch(showError);
    this.#refresh();
  }

  async #fetch() {
    await this.#sheets.saved();
    await this.#dismissals;
    return api.disputes();
  }

  /** @type {(dispute: Dispute) => Promise<void>} */
  async #open(dispute) {
    dialog.close();
    await this.onOpen(dispute.photo);
    if (this.#editor.wanted !== dispute.photo) return;
    this.#current = dispute;
    this.#isOnItsPhoto = this.#editor.whileOpen();
    this.#isDismissed = false;
    this.#labelCount = this.#editor.labels.length;
    const label = this.#labelOf(dispute);
    this.#editor.select(label ? this.#editor.labels.indexOf(label) : -1);
  }

  /** Opens the first dispute that is left, or else says that there is none. */
  async next() {
    const isOpen = this.#isOnItsPhoto;
    const [first] = await this.#fetch();
    if (!isOpen()) return;
    if (first) return this.#open(first);
    this.#isOnItsPhoto = () => false;
    this.#editor.select(-1);
    return this.show();
  }

  async show() {
    this.#shown = "";
    showDialog(TITLE, make("p", { className: "quiet" }, "Looking…"));
    await this.#refresh();
  }

  /** @type {(learner: Learner) => void} */
  follow(learner) {
    this.#learner = learner;
    this.#refresh();
  }

  async #refresh() {
    const isShown = () => dialog.open && part("dialog-title").textContent === TITLE;
    const disputes = isShown() ? await this.#fetch().catch(showError) : undefined;
    if (!disputes || !isShown()) return;
    const about = introduction(this.#learner, disputes.length);
    const shown = JSON.stringify([about, disputes]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const cards = disputes.map((own) =>
      card(
        own,
        () => this.#open(own),
        () => this.#dismiss(own),
      ),
    );
    const grid = cards.length > 0 ? [make("div", { className: "disputes" }, ...cards)] : [];
    showDialog(TITLE, make("p", { className: "quiet" }, about), ...grid);
  }
}
