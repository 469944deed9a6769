// The words and buttons that say where the work stands: under the photo, and at the top.

import { counted, find, make, part } from "./dom.js";

/** @import { Entry, Status } from "./api.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Sheets } from "./sheets.js" */

/** @type {(id: string, isEnabled: boolean, text?: string, key?: string) => void} */
function setButton(id, isEnabled, text, key) {
  const button = find(id, HTMLButtonElement);
  button.disabled = !isEnabled;
  if (text && key && button.firstChild?.textContent !== text) button.replaceChildren(text, make("kbd", {}, key));
}

/** @type {(editor: Editor) => string} */
function hint({ sheet, labels, suggestions, selected }) {
  if (!sheet) return "";
  if (selected) return "Drag it or its handles. A number gives it that class, and Delete removes it.";
  if (sheet.finished)
    return labels.length > 0 ? `Done, with ${counted(labels.length, "box", "boxes")}.` : "Done, with nothing in it.";
  if (suggestions.length > 0) return `${counted(suggestions.length, "suggestion")}. Click one to mend or drop it.`;
  return "Drag round each object.";
}

/** @type {(editor: Editor) => string} */
function finishing({ sheet, labels, suggestions }) {
  if (!sheet || sheet.finished) return "Next";
  if (suggestions.length > 0) return "Accept and finish";
  return labels.length > 0 ? "Finish" : "Nothing here";
}

/** @type {(editor: Editor, entry: Entry | undefined, sheets: Sheets) => void} */
export function showBar(editor, entry, sheets) {
  const isOpen = editor.photo >= 0;
  const isFinished = editor.sheet?.finished ?? false;
  part("photo-name").textContent = entry?.name ?? "";
  part("split").textContent = entry?.split ?? "";
  part("hint").textContent = hint(editor);
  setButton("undo", sheets.canUndo);
  setButton("redo", sheets.canRedo);
  setButton("skip", isOpen, isFinished ? "Reopen" : "Skip", isFinished ? "U" : "S");
  setButton("finish", isOpen, finishing(editor), "Enter");
}

/** @type {(sheets: Sheets, outage: string, isStarting: boolean) => void} */
export function showSaving(sheets, outage, isStarting) {
  const trouble = sheets.failure ? `Not saved: ${sheets.failure}` : outage;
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
