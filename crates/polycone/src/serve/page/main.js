// Joins the parts of the page, and keeps them in step with the server.

import { api, FORBIDDEN, RequestError } from "./api.js";
import { showBar, showSaving, showTotals } from "./bar.js";
import { Classes } from "./classes.js";
import { messageOf, part, showError, toast } from "./dom.js";
import { findSuccessor, restoreDrafts } from "./drafts.js";
import { curtain, Editor } from "./editor.js";
import { showExport } from "./export.js";
import { bind, showHelp } from "./keys.js";
import { showLearner } from "./learner.js";
import { Outliner } from "./outliner.js";
import { picture } from "./pictures.js";
import { followRenames, renameCount } from "./renames.js";
import { Review } from "./review.js";
import { Sheets } from "./sheets.js";
import { Strip } from "./strip.js";
import { Tools } from "./tools.js";
import { waitFor } from "./waiting.js";

/** @import { Status } from "./api.js" */

const POLL_MILLISECONDS = 500;
/** Nothing is fetched ahead for a photo that is passed sooner than this. */
const DWELL_MILLISECONDS = 60;
const ZOOM_STEP = 1.3;
/** An arrow moves a box by so many pixels of the screen, and by at least one of the photo. */
const NUDGE = 2;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const sheets = new Sheets();
const classes = new Classes();
const editor = new Editor(sheets, classes);
const strip = new Strip();
const tools = new Tools();
const outliner = new Outliner(editor, sheets, classes, tools);
const review = new Review(editor, sheets);

/** @type {Status | undefined} */
let status;
/** Why the server cannot be reached, while it cannot. */
let outage = "";
/** @type {number[]} some unfinished photos, in the order to label them */
let queue = [];
/** @type {number | undefined} it is chosen early, so that it can be fetched while the user works */
let upcoming;
/** @type {Set<number>} */
const skipped = new Set();
/** Until the edits that other tabs left unsaved are on disk. */
let isStarting = true;
/** Whether the page is about to load itself again. */
let isLeaving = false;
/** @type {Promise<void>} the last look at the server; the next waits for it, so that no older answer comes later */
let refreshing = Promise.resolve();

function render() {
  editor.render(review.proposal?.mended);
  outliner.update();
  strip.setCurrent(editor.photo);
  showBar({ editor, sheets, outliner, review, tools }, strip.entries[editor.photo]);
  showSaving(sheets, outage, isStarting);
}

/** @type {(photo: number) => boolean} */
function needsWork(photo) {
  const state = strip.entries[photo]?.state ?? "broken";
  const isFinished = sheets.get(photo)?.finished || state === "done" || state === "empty";
  return photo !== editor.wanted && state !== "broken" && state !== "missing" && !isFinished;
}

function chooseUpcoming() {
  const isFresh = (/** @type {number} */ photo) => needsWork(photo) && !skipped.has(photo);
  if (upcoming !== undefined && isFresh(upcoming)) return;
  // The first of the queue is for the turn that the open photo takes.
  const turn = editor.sheet?.finished ? 0 : 1;
  upcoming =
    [...queue.slice(turn), ...queue].find(isFresh) ??
    [...strip.entries.keys()].find(isFresh) ??
    [...skipped].find(needsWork);
}

/** @type {(photo: number | undefined, isUnforeseen?: boolean) => Promise<void>} */
async function open(photo, isUnforeseen = false) {
  if (photo === undefined || isStarting) return;
  if (outliner.pendingClicks) await outliner.pendingClicks;
  history.replaceState(null, "", `#${photo}`);
  await editor.open(photo, isUnforeseen);
  fetchAhead(photo);
}

/** @type {(photo: number) => Promise<void>} */
async function fetchAhead(photo) {
  const isWanted = () => editor.wanted === photo;
  await new Promise((resume) => setTimeout(resume, DWELL_MILLISECONDS));
  if (!isWanted()) return;
  const prepared = outliner.prepare(photo);
  queue = await sheets
    .saved()
    .then(api.queue)
    .catch(() => queue);
  chooseUpcoming();
  for (const soon of [upcoming, strip.beside(photo, 1), strip.beside(photo, -1)]) {
    if (soon !== undefined && isWanted()) await Promise.allSettled([picture(soon), sheets.load(soon)]);
  }
  await prepared;
  const next = upcoming;
  if (next === undefined || !tools.isReady) return;
  if (isWanted()) await outliner.prepare(next);
  // Suggestions for small objects need further views of the photo, which the server then has at hand.
  if (isWanted()) await api.suggestions(next).catch(() => {});
}

function advance() {
  chooseUpcoming();
  if (upcoming === undefined) toast("No other photo is left to do. Review the labels, save the model or export.");
  return open(upcoming, true);
}

function finish() {
  if (review.proposal) return review.apply();
  if (!(review.isUnderWay ? editor.hasBeenSeen : editor.mayFinish)) return;
  if (outliner.search) return finishAfter(outliner.search);
  editor.finish();
  if (review.isUnderWay) review.next().catch(showError);
  else advance();
}

/**
 * What a search offers must be seen first. If it offers nothing, and nothing has changed, the key still counts.
 * @type {(search: Promise<unknown>) => Promise<void>}
 */
async function finishAfter(search) {
  const { labels } = editor;
  const isOpen = editor.whileOpen();
  await search.catch(() => {});
  if (isOpen() && editor.labels === labels) finish();
}

function undo() {
  if (!outliner.takeBackClick()) showChanged(sheets.undo());
}

function skip() {
  if (editor.isOpening) return;
  skipped.delete(editor.wanted);
  skipped.add(editor.wanted);
  advance();
}

/** @type {(photo: number | undefined) => void} */
function showChanged(photo) {
  editor.stage.cancelDrag();
  editor.select(-1);
  if (photo !== editor.wanted) open(photo);
}

/** @type {(event: KeyboardEvent) => void} */
function arrow({ key, shiftKey }) {
  const [dx, dy] = ARROWS[key] ?? [0, 0];
  const step = Math.ceil(NUDGE / editor.stage.scale);
  if (editor.selected && !editor.isOpening) editor.nudge([dx * step, dy * step], shiftKey);
  else if (dx !== 0) open(strip.beside(editor.wanted, dx > 0 ? 1 : -1));
}

async function saveModel() {
  const saved = waitFor(
    "Saving the model, once it has learned your latest labels…",
    sheets.saved().then(api.saveModel),
  );
  await saved.then(({ path }) => toast(`Saved the model as ${path}`), showError);
}

async function showPhotos() {
  const [entries, order] = await Promise.all([api.photos(), api.queue()]);
  const hasFileChanged = entries[editor.photo]?.version !== strip.entries[editor.photo]?.version;
  queue = order;
  strip.show(entries, classes.names);
  if (editor.photo < 0 || editor.isOpening) return;
  if (hasFileChanged) open(editor.photo, true);
  else if (!editor.stage.isDragging) await sheets.load(editor.photo);
}

async function catchUp() {
  const before = status;
  const knownRenames = renameCount();
  const fresh = await api.status();
  // The file of labels has been removed, or replaced by an older one.
  if (fresh.renames.length < knownRenames) return moveTo(location.pathname);
  if (fresh.renames.length < renameCount()) return;
  followRenames(fresh.renames);
  classes.show(fresh.classes, fresh.colours);
  tools.show(fresh.outlines);
  if (fresh.version !== before?.version) await showPhotos();
  status = fresh;
  if (JSON.stringify(fresh) === JSON.stringify(before)) return;
  showTotals(fresh);
  showLearner(fresh.learner);
  review.follow(fresh.learner);
  outliner.learner = fresh.learner;
  if (fresh.outlines.is_ready && !before?.outlines.is_ready && editor.photo >= 0) fetchAhead(editor.photo);
  render();
  if (before && fresh.learner.round !== before.learner.round) editor.suggestAgain();
}

function refresh() {
  refreshing = refreshing.then(catchUp, catchUp);
  return refreshing;
}

/**
 * Loads the page again from this address, with the same photo, class and unsaved edits. During a drag it does nothing.
 * @type {(address: string | undefined) => void}
 */
function moveTo(address) {
  if (!address || isLeaving || editor.stage.isDragging || !sheets.keepUnsaved()) return;
  isLeaving = true;
  const place = new URLSearchParams({ photo: strip.entries[editor.wanted]?.name ?? "", class: classes.chosen });
  location.replace(`${address}?${place}`);
}

async function poll() {
  try {
    await refresh();
    if (isStarting && (await restoreDrafts(strip.entries))) await refresh();
    isStarting = false;
    if (editor.wanted < 0) start();
    else if (outage && editor.hasFailed) open(editor.photo, true);
    outage = "";
  } catch (error) {
    outage = messageOf(error);
    if (error instanceof RequestError && error.status === FORBIDDEN) await findSuccessor().then(moveTo, () => {});
  }
  showSaving(sheets, outage, isStarting);
  setTimeout(poll, POLL_MILLISECONDS);
}

function start() {
  const place = new URLSearchParams(location.search);
  const named = strip.entries.findIndex(({ name }) => name === place.get("photo"));
  const last = named >= 0 ? named : Number.parseInt(location.hash.slice(1), 10);
  history.replaceState(null, "", location.pathname);
  classes.choose(classes.names.find((name) => name === place.get("class")));
  if (strip.entries.length === 0) curtain("There are no photos in this folder", "Put some in it, and they show here.");
  else open(last in strip.entries ? last : (queue[0] ?? 0));
}

/** @type {import("./keys.js").Binding[]} */
const bindings = [
  { does: "Accept all suggestions, finish, and go on", shown: "Enter", keys: ["enter"], press: finish },
  { does: "Outline an object", shown: "Click", keys: [] },
  { does: "The same, inside another box", shown: "Ctrl+click", keys: [] },
  { does: "Add a part to it", shown: "Shift+click", keys: [] },
  { does: "Take a part or a point away", shown: "Right or Alt+click", keys: [] },
  { does: "Another outline for it", shown: "C", keys: ["c"], press: () => outliner.cycle() },
  { does: "Give the drawn box back, or snap a box", shown: "B", keys: ["b"], press: () => outliner.toggleSnap() },
  { does: "Find like objects in this photo", shown: "F", keys: ["f"], press: () => outliner.findLookAlikes() },
  {
    does: "Accept the selected suggestion, or all",
    shown: "A",
    keys: ["a"],
    press: () => (review.proposal ? review.apply() : editor.accept()),
  },
  {
    does: "Remove the selected box",
    shown: "Delete",
    keys: ["delete", "backspace"],
    press: () => editor.removeSelected(),
  },
  {
    does: "Drop all suggestions, or dismiss a dispute",
    shown: "X",
    keys: ["x"],
    press: () => (review.proposal ? review.dismissProposal() : editor.dropSuggestions()),
  },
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
    press: ({ shiftKey }) => (shiftKey ? showChanged(sheets.redo()) : undo()),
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
  { does: "Review disputed labels", shown: "R", keys: ["r"], press: () => review.show() },
  { does: "Save the model", shown: "Ctrl+S", keys: ["ctrl+s"], press: saveModel },
  { does: "This help", shown: "?", keys: ["?", "f1"], press: () => showHelp(bindings) },
];
bind(bindings);

sheets.onChange = render;
editor.onChange = render;
strip.onOpen = (photo) => (photo !== editor.wanted || editor.hasFailed) && open(photo);
review.onOpen = (photo) => open(photo, true);
review.onMend = (label) => outliner.complete(label);
classes.onChoose = (name) => {
  editor.relabel(name);
  render();
};
classes.onEdit = async (request) => {
  await sheets.saved();
  await request();
  await refresh();
};
part("undo").onclick = undo;
part("redo").onclick = () => showChanged(sheets.redo());
part("skip").onclick = () => {
  if (review.proposal) review.dismissProposal();
  else if (editor.sheet?.finished) editor.reopen();
  else skip();
};
part("finish").onclick = finish;
part("review").onclick = () => review.show();
part("find").onclick = () => outliner.findLookAlikes();
part("zoom-in").onclick = () => editor.stage.zoom(ZOOM_STEP);
part("zoom-out").onclick = () => editor.stage.zoom(1 / ZOOM_STEP);
part("zoom-fit").onclick = () => editor.stage.fit();
part("save-model").onclick = saveModel;
part("export").onclick = () => sheets.saved().then(showExport, showError);
part("help").onclick = () => showHelp(bindings);
// Enter in a field or a dialog hands the keys back to the photo, where a second one would finish it.
addEventListener("submit", () => editor.hold());
addEventListener("beforeunload", (event) => {
  if (!sheets.isSaved && !isLeaving) event.preventDefault();
});
addEventListener("pagehide", () => sheets.keepUnsaved());

render();
poll();
