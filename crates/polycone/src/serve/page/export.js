// The choice of a format to export.

import { api } from "./api.js";
import { counted, make, messageOf, showDialog } from "./dom.js";

const FORMATS = { coco: "COCO", yolo: "YOLO", voc: "VOC" };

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
  const about =
    "Writes a new folder with copies of the finished photos, and their labels. COCO and YOLO hold outlines too.";
  showDialog("Export", make("p", { className: "quiet" }, about), make("div", { className: "row" }, ...buttons));
}
