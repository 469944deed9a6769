// How a box and its outline are drawn, and where their handles are. All is in pixels of the screen.

import { shape } from "./dom.js";
import { GRIPS, gripPoint } from "./geometry.js";

/** @import { Outline, Rect } from "./api.js" */
/**
 * @typedef {object} Drawn
 * @property {Rect} rect
 * @property {Outline | undefined} [outline]
 * @property {string} text
 * @property {string} colour
 * @property {"label" | "suggestion" | "arriving" | "ignored" | "proposal" | "preview"} kind
 */

const HANDLE = 7;
const VERTEX_RADIUS = 2.5;
/** The handles lie at least so far apart, which leaves room to take hold of a small box between them. */
const MIN_HANDLE_SPAN = 34;
/** They lie so far outside an outline, whose own points are on the box. */
const OUTLINE_GAP = 7;
/** An outline's points show once its box has a side this long. */
const MIN_SIDE_FOR_VERTICES = 60;

/** @type {(drawn: Drawn) => boolean} */
export const showsVertices = ({ rect, outline }) =>
  Boolean(outline?.length) && Math.max(rect[2], rect[3]) >= MIN_SIDE_FOR_VERTICES;

/**
 * The box that the handles lie on.
 * @type {(drawn: Drawn) => Rect}
 */
export function handleFrame(drawn) {
  const [x, y, w, h] = drawn.rect;
  const gap = showsVertices(drawn) ? OUTLINE_GAP : 0;
  const across = Math.max(gap, (MIN_HANDLE_SPAN - w) / 2);
  const down = Math.max(gap, (MIN_HANDLE_SPAN - h) / 2);
  return [x - across, y - down, w + 2 * across, h + 2 * down];
}

/** @type {(drawn: Drawn) => SVGElement[]} */
function handles(drawn) {
  const squares = GRIPS.map((grip) => gripPoint(handleFrame(drawn), grip)).map(([x, y]) =>
    shape("rect", { class: "handle", x: x - HANDLE / 2, y: y - HANDLE / 2, width: HANDLE, height: HANDLE }),
  );
  const points = showsVertices(drawn) ? (drawn.outline ?? []).flat() : [];
  return [...squares, ...points.map(([cx, cy]) => shape("circle", { class: "vertex", cx, cy, r: VERTEX_RADIUS }))];
}

/** @type {(drawn: Drawn, isSelected: boolean, isNamed: boolean) => SVGElement} */
export function shapeOf(drawn, isSelected, isNamed) {
  const { outline = [], text, colour, kind } = drawn;
  const [x, y, width, height] = drawn.rect;
  const classes = [kind, isSelected ? "selected" : "", outline.length > 0 ? "outlined" : ""];
  const frames = ["halo", "frame"].map((role) => shape("rect", { class: role, x, y, width, height }));
  const group = shape("g", { class: classes.filter(Boolean).join(" ") }, ...frames);
  group.style.setProperty("--colour", colour);
  if (outline.length > 0) group.append(shape("path", { d: outline.map((own) => `M${own.join(" ")}Z`).join("") }));
  if (isNamed && text) group.append(shape("text", { x: x + 5, y: y + 14 }, text));
  if (isSelected) group.append(...handles(drawn));
  return group;
}
