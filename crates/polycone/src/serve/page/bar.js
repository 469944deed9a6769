// The words and buttons that say where the work stands: under the photo, and at the top.

import { counted, find, make, part } from "./dom.js";
import { wordsFor } from "./review.js";

/** @import { Entry, Status } from "./api.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Outliner } from "./outliner.js" */
/** @import { Review } from "./review.js" */
/** @import { Sheets } from "./sheets.js" */
/** @import { Tools } from "./tools.js" */
/** @typedef {{editor: Editor, sheets: Sheets, outliner: Outliner, review: Review, tools: Tools}} Parts */

/** @type {(id: string, isEnabled: boolean, text?: string, key?: string) => void} */
function setButton(id, isEnabled, text, key) {
  const button = find(id, HTMLButtonElement);
  button.disabled = !isEnabled;
  if (text && key && button.firstChild?.textContent !== text) button.replaceChildren(text, make("kbd", {}, key));
}

/** @type {(parts: Parts) => string} */
function hint({ editor: { sheet, labels, suggestions, selected }, outliner, review, tools }) {
  if (!sheet) return "";
  if (review.proposal) return wordsFor(review.proposal).question;
  if (selected?.outline?.length) return "Drag a point or an edge to mend the outline. Delete removes the object.";
  if (selected) return "Drag it or its handles. A number gives it that class, and Delete removes it.";
  if (sheet.finished)
    return labels.length > 0 ? `Done, with ${counted(labels.length, "box", "boxes")}.` : "Done, with nothing in it.";
  if (suggestions.length > 0)
    return `${counted(suggestions.length, "suggestion")}. Click one to mend or drop it; X drops all.`;
  if (outliner.isSnapped) return "B gives your box back, and C another outline.";
  if (outliner.isAsDrawn) return "B snaps your box to its object.";
  if (outliner.subject) return "C gives another outline. Shift+click adds a part, and a right click takes one away.";
  return tools.isReady ? "Click on each object, or drag round it." : "Drag round each object.";
}

/** @type {(parts: Parts) => string} */
function finishing({ editor: { sheet, labels, suggestions }, review }) {
  if (review.proposal) return wordsFor(review.proposal).mend;
  if (!sheet || sheet.finished) return review.isUnderWay ? "Next to review" : "Next";
  if (suggestions.length > 0) return "Accept and finish";
  return labels.length > 0 ? "Finish" : "Nothing here";
}

/** @type {(parts: Parts) => [text: string, key: string]} */
function skipping({ editor, review }) {
  if (review.proposal) return ["Mine is right", "X"];
  return editor.sheet?.finished ? ["Reopen", "U"] : ["Skip", "S"];
}

/** @type {(parts: Parts, entry: Entry | undefined) => void} */
export function showBar(parts, entry) {
  const { editor, sheets } = parts;
  const isOpen = editor.photo >= 0;
  part("photo-name").textContent = entry?.name ?? "";
  part("split").textContent = entry?.split ?? "";
  part("hint").textContent = hint(parts);
  part("hint").title = hint(parts);
  setButton("undo", sheets.canUndo);
  setButton("redo", sheets.canRedo);
  setButton("find", editor.labels.length > 0);
  setButton("skip", isOpen, ...skipping(parts));
  setButton("finish", isOpen, finishing(parts), "Enter");
}

/** @type {(sheets: Sheets, outage: string, isStarting: boolean) => void} */
export function showSaving(sheets, outage, isStarting) {
  const trouble = sheets.failure ? `Not saved: ${sheets.failure}. Your changes wait here, and it tries again.` : outage;
  const element = part("saving");
  element.textContent = trouble || (isStarting ? "" : sheets.isSaved ? "Saved" : "Saving…");
  element.title = trouble;
  element.className = trouble ? "bad" : "";
}

/** @type {(status: Status) => void} */
export function showTotals({ folder, photos, finished, learner, notes }) {
  document.title = `${folder} – polycone label`;
  part("folder").textContent = folder;
  find("progress", HTMLProgressElement).value = finished / Math.max(1, photos);
  part("count").textContent = `${finished.toLocaleString("en")} of ${counted(photos, "photo")} finished`;
  setButton("save-model", learner.has_model);
  setButton("export", finished > 0);
  part("notes-section").hidden = notes.length === 0;
  part("notes-title").textContent = `${counted(notes.length, "note")} on this folder`;
  part("notes").replaceChildren(...notes.map((note) => make("li", {}, note)));
}
