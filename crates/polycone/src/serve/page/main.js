// Joins the parts of the page, and keeps them in step with the server.

import { api } from "./api.js";
import { showBar, showSaving, showTotals } from "./bar.js";
import { Classes } from "./classes.js";
import { showExport, showReview } from "./dialogs.js";
import { complain, messageOf, part, toast } from "./dom.js";
import { curtain, Editor } from "./editor.js";
import { bind, showHelp } from "./keys.js";
import { showLearner } from "./learner.js";
import { picture } from "./pictures.js";
import { Sheets } from "./sheets.js";
import { Strip } from "./strip.js";

/** @import { Status } from "./api.js" */

const POLL_MILLISECONDS = 500;
const ZOOM_STEP = 1.3;
/** An arrow moves a box by this share of the photo's longer side, and by at least a pixel. */
const NUDGE_SHARE = 1 / 600;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const sheets = new Sheets();
const classes = new Classes();
const editor = new Editor(sheets, classes);
const strip = new Strip();

/** @type {Status | undefined} */
let status;
/** Why the server cannot be reached, while it cannot. */
let outage = "";
/** @type {number[]} the unfinished photos that would teach the most, best first */
let queue = [];
/** @type {number | undefined} it is chosen early, so that it can be fetched while the user works */
let upcoming;
/** @type {Set<number>} */
const skipped = new Set();

function render() {
  editor.render();
  strip.setCurrent(editor.photo);
  showBar(editor, sheets);
  showSaving(sheets, outage);
}

/** @type {(photo: number) => boolean} */
function needsWork(photo) {
  const state = strip.entries[photo]?.state ?? "broken";
  const isFinished = sheets.get(photo)?.finished || state === "done" || state === "empty";
  return photo !== editor.wanted && state !== "broken" && !isFinished;
}

function chooseUpcoming() {
  const isFresh = (/** @type {number} */ photo) => needsWork(photo) && !skipped.has(photo);
  if (upcoming !== undefined && isFresh(upcoming)) return;
  upcoming = queue.find(isFresh) ?? [...strip.entries.keys()].find(isFresh) ?? [...skipped].find(needsWork);
}

/** @type {(photo: number | undefined) => Promise<void>} */
async function open(photo) {
  if (photo === undefined) return;
  history.replaceState(null, "", `#${photo}`);
  await editor.open(photo);
  fetchAhead(photo);
}

/** @type {(photo: number) => Promise<void>} */
async function fetchAhead(photo) {
  chooseUpcoming();
  for (const soon of [upcoming, strip.beside(photo, 1), strip.beside(photo, -1)]) {
    if (soon !== undefined && editor.wanted === photo) await picture(soon).catch(() => {});
  }
}

function goOn() {
  chooseUpcoming();
  if (upcoming === undefined) toast("No other photo is left to do. Review the labels, save the model or export.");
  return open(upcoming);
}

function finish() {
  // While another photo is on its way, the one on the screen is not the one that the user means.
  if (editor.wanted !== editor.photo || editor.stage.isDragging) return;
  editor.finish();
  goOn();
}

function skip() {
  skipped.delete(editor.wanted);
  skipped.add(editor.wanted);
  goOn();
}

/** @type {(photo: number | undefined) => void} */
function showChanged(photo) {
  editor.select(-1);
  if (photo !== editor.wanted) open(photo);
}

/** @type {(event: KeyboardEvent) => void} */
function arrow({ key, shiftKey }) {
  const [dx, dy] = ARROWS[key] ?? [0, 0];
  const step = Math.ceil(NUDGE_SHARE * Math.max(...(editor.sheet?.size ?? [1])));
  if (editor.selected) editor.nudge([dx * step, dy * step], shiftKey);
  else if (dx !== 0) open(strip.beside(editor.wanted, dx > 0 ? 1 : -1));
}

async function saveModel() {
  toast("Saving the model, once it has learned your latest labels…");
  await sheets.saved();
  await api.saveModel().then(({ path }) => toast(`Saved the model as ${path}`), complain);
}

async function review() {
  await sheets.saved();
  await showReview(status?.learner.has_model ?? false, async ({ photo, labelled, found }) => {
    await open(photo);
    editor.select(editor.labels.findIndex(({ box }) => String(box) === String(labelled?.box)));
    if (found) editor.point(found);
  }).catch(complain);
}

async function refresh() {
  const before = status;
  const fresh = await api.status();
  if (fresh.version !== before?.version) {
    const [entries, order] = await Promise.all([api.photos(), api.queue()]);
    queue = order;
    classes.show(fresh.classes);
    strip.show(entries, classes.names);
    if (editor.photo >= 0 && !editor.stage.isDragging) await sheets.load(editor.photo);
  }
  status = fresh;
  if (JSON.stringify(fresh) === JSON.stringify(before)) return;
  showTotals(fresh);
  showLearner(fresh.learner);
  render();
  if (before && fresh.learner.round !== before.learner.round) editor.suggestAgain();
}

async function poll() {
  outage = await refresh().then(() => "", messageOf);
  showSaving(sheets, outage);
  if (status && editor.wanted < 0) start(status);
  setTimeout(poll, POLL_MILLISECONDS);
}

/** @type {(status: Status) => void} */
function start({ photos }) {
  const last = Number.parseInt(location.hash.slice(1), 10);
  if (photos === 0) curtain("There are no photos in this folder", "Put some in it, and start polycone label again.");
  else open(last in strip.entries ? last : (queue[0] ?? 0));
}

/** @type {import("./keys.js").Binding[]} */
const bindings = [
  { does: "Accept all suggestions, finish, and go on", shown: "Enter", keys: ["enter"], press: finish },
  { does: "Accept the selected suggestion, or all", shown: "A", keys: ["a"], press: () => editor.accept() },
  {
    does: "Remove the selected box",
    shown: "Delete",
    keys: ["delete", "backspace"],
    press: () => editor.removeSelected(),
  },
  { does: "Drop all suggestions", shown: "X", keys: ["x"], press: () => editor.dropSuggestions() },
  {
    does: "Choose a class, or relabel",
    shown: "1 to 9",
    keys: [..."123456789"],
    press: ({ key }) => classes.choose(classes.names[Number(key) - 1]),
  },
  { does: "Add a class", shown: "N", keys: ["n"], press: () => classes.startAdding() },
  {
    does: "Select the next or previous box",
    shown: "E  Q",
    keys: ["e", "q"],
    repeats: true,
    press: ({ key }) => editor.selectNext(key.toLowerCase() === "e" ? 1 : -1),
  },
  {
    does: "Select nothing",
    shown: "Esc",
    keys: ["escape"],
    press: () => (editor.stage.isDragging ? editor.stage.cancelDrag() : editor.select(-1)),
  },
  {
    does: "Previous or next photo, or nudge the box",
    shown: "Arrows",
    keys: Object.keys(ARROWS).map((key) => key.toLowerCase()),
    repeats: true,
    press: arrow,
  },
  { does: "Resize the box", shown: "Shift+Arrows", keys: [] },
  { does: "Leave this photo for later", shown: "S", keys: ["s"], press: skip },
  { does: "Reopen a finished photo", shown: "U", keys: ["u"], press: () => editor.reopen() },
  {
    does: "Undo",
    shown: "Ctrl+Z",
    keys: ["ctrl+z"],
    repeats: true,
    press: ({ shiftKey }) => showChanged(shiftKey ? sheets.redo() : sheets.undo()),
  },
  { does: "Redo", shown: "Ctrl+Y", keys: ["ctrl+y"], repeats: true, press: () => showChanged(sheets.redo()) },
  {
    does: "Zoom",
    shown: "Wheel  +  −",
    keys: ["+", "=", "-"],
    repeats: true,
    press: ({ key }) => editor.stage.zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP),
  },
  { does: "Show the whole photo", shown: "0", keys: ["0"], press: () => editor.stage.fit() },
  {
    does: "Pan, as the right button does",
    shown: "Space+drag",
    keys: [" "],
    press: () => editor.stage.setPanning(true),
    release: () => editor.stage.setPanning(false),
  },
  {
    does: "Hide the boxes",
    shown: "Hold H",
    keys: ["h"],
    press: () => editor.hideBoxes(true),
    release: () => editor.hideBoxes(false),
  },
  {
    does: "Ignore the box: neither object nor background",
    shown: "I",
    keys: ["i"],
    press: () => editor.toggleIgnored(),
  },
  { does: "Review disputed labels", shown: "R", keys: ["r"], press: review },
  { does: "Save the model", shown: "Ctrl+S", keys: ["ctrl+s"], press: saveModel },
  { does: "This help", shown: "?", keys: ["?", "f1"], press: () => showHelp(bindings) },
];
bind(bindings);

sheets.onChange = render;
editor.onChange = render;
strip.onOpen = open;
classes.onChoose = (name) => {
  editor.relabel(name);
  render();
};
classes.onEdit = async (request, changesLabels) => {
  await sheets.saved();
  await request();
  if (changesLabels) {
    sheets.forgetHistory();
    editor.forgetSuggestions();
  }
  await refresh();
};
part("undo").onclick = () => showChanged(sheets.undo());
part("redo").onclick = () => showChanged(sheets.redo());
part("skip").onclick = () => (editor.sheet?.finished ? editor.reopen() : skip());
part("finish").onclick = finish;
part("review").onclick = review;
part("save-model").onclick = saveModel;
part("export").onclick = () => sheets.saved().then(showExport);
part("help").onclick = () => showHelp(bindings);
addEventListener("beforeunload", (event) => {
  if (!sheets.isSaved) event.preventDefault();
});

render();
poll();
