// The review of disputed labels, and the choice of a format to export.

import { api } from "./api.js";
import { counted, dialog, make, messageOf, shape, showDialog } from "./dom.js";
import { thumbnail } from "./pictures.js";

/** @import { Box, Dispute } from "./api.js" */

const FORMATS = { coco: "COCO", yolo: "YOLO", voc: "VOC" };
/** A dispute's picture shows so many times its box. */
const CONTEXT_RATIO = 2.2;

/** @type {(dispute: Dispute) => string} */
function describeDispute({ kind, labelled, found }) {
  return {
    unlabelled: `An unlabelled ${found?.label}?`,
    mislabelled: `${found?.label}, not ${labelled?.label}?`,
    misplaced: `Misplaced ${labelled?.label}?`,
    repeated: "Labelled twice?",
    unseen: `Is this a ${labelled?.label}?`,
  }[kind];
}

/** @type {(box: Box | null, role: string) => SVGElement[]} */
function frame(own, role) {
  if (!own) return [];
  const [x, y, width, height] = own.box;
  return [shape("rect", { class: role, x, y, width, height })];
}

/** @type {(dispute: Dispute, open: (dispute: Dispute) => void) => HTMLElement} */
function card(dispute, open) {
  const [x, y, w, h] = (dispute.labelled ?? dispute.found)?.box ?? [0, 0, 0, 0];
  const [width, height] = dispute.size;
  const across = Math.min(width, CONTEXT_RATIO * Math.max(w, h));
  const down = Math.min(height, CONTEXT_RATIO * Math.max(w, h));
  const left = Math.max(0, Math.min(width - across, x + (w - across) / 2));
  const top = Math.max(0, Math.min(height - down, y + (h - down) / 2));
  const image = shape("image", { width, height, preserveAspectRatio: "none" });
  const frames = [...frame(dispute.labelled, "labelled"), ...frame(dispute.found, "found")];
  const button = make(
    "button",
    { title: describeDispute(dispute), onclick: () => open(dispute) },
    shape("svg", { viewBox: `${left} ${top} ${across} ${down}` }, image, ...frames),
    make("div", { className: "cut" }, describeDispute(dispute)),
    make("div", { className: "cut quiet" }, dispute.name),
  );
  thumbnail(dispute.photo, button, (address) => image.setAttribute("href", address));
  return button;
}

/** @type {(hasModel: boolean, open: (dispute: Dispute) => void) => Promise<void>} */
export async function showReview(hasModel, open) {
  const disputes = await api.disputes();
  const choose = (/** @type {Dispute} */ dispute) => {
    dialog.close();
    open(dispute);
  };
  const none = hasModel
    ? "The model disputes none of your labels."
    : "There is nothing to review until the model has learned.";
  const about =
    "Where the model disagrees most, the most confident first. Solid boxes are yours, and dashed ones are the model's.";
  showDialog(
    "Review",
    make("p", { className: "quiet" }, disputes.length > 0 ? about : none),
    ...(disputes.length > 0
      ? [make("div", { className: "disputes" }, ...disputes.map((own) => card(own, choose)))]
      : []),
  );
}

/** @type {(format: string) => Promise<void>} */
async function exportAs(format) {
  showDialog("Export", make("p", {}, "Writing…"));
  try {
    const { path, photos, boxes, notes } = await api.exportAs(format);
    const said = `Wrote ${counted(photos, "photo")} and ${counted(boxes, "box", "boxes")} to ${path}`;
    showDialog("Export", make("p", {}, said), ...notes.map((note) => make("p", { className: "quiet" }, note)));
  } catch (error) {
    showDialog("Export", make("p", { className: "bad" }, messageOf(error)));
  }
}

export function showExport() {
  const buttons = Object.entries(FORMATS).map(([format, name]) =>
    make("button", { onclick: () => exportAs(format) }, name),
  );
  const about = "Writes a new folder with copies of the finished photos, and their labels.";
  showDialog("Export", make("p", { className: "quiet" }, about), make("div", { className: "row" }, ...buttons));
}
