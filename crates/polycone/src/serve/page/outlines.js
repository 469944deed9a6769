// Outlines: the polygons of an object, and mending them by their points.

import { between, rounded } from "./geometry.js";

/** @import { Box, Outline, Rect } from "./api.js" */
/** @import { Point } from "./geometry.js" */
/**
 * @typedef {object} Vertex
 * @property {number} polygon
 * @property {number} position in that polygon
 * @property {boolean} isNew whether it is to be inserted there
 */

/** A polygon with fewer square pixels is none. */
const MIN_AREA = 0.25;

/** @type {(polygon: Point[]) => [Point, Point][]} each ends at the point of its own position */
const edgesOf = (polygon) => polygon.map((point, position) => [polygon.at(position - 1) ?? point, point]);

/** @type {(polygon: Point[]) => number} */
const areaOf = (polygon) => Math.abs(edgesOf(polygon).reduce((sum, [a, b]) => sum + a[0] * b[1] - a[1] * b[0], 0)) / 2;

/** @type {(outline: Outline) => Outline} */
const withoutEmpty = (outline) => outline.filter((polygon) => areaOf(polygon) >= MIN_AREA);

/** @type {(outline: Outline) => Rect} */
export function boundsOf(outline) {
  /** @type {(pick: (a: number, b: number) => number, start: number) => Point} */
  const corner = (pick, start) =>
    outline.flat().reduce((own, [x, y]) => [pick(own[0], x), pick(own[1], y)], [start, start]);
  return between(corner(Math.min, Infinity), corner(Math.max, -Infinity));
}

/**
 * By the even-odd rule.
 * @type {(outline: Outline, point: Point) => boolean}
 */
export function encloses(outline, [x, y]) {
  /** @type {(edge: [Point, Point]) => boolean} */
  const isCrossed = ([[ax, ay], [bx, by]]) => ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  return outline.some((polygon) => edgesOf(polygon).filter(isCrossed).length % 2 === 1);
}

/** @type {(point: Point, edge: [Point, Point]) => number} */
function distanceTo([x, y], [[ax, ay], [bx, by]]) {
  const [dx, dy] = [bx - ax, by - ay];
  const share = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(x - ax - share * dx, y - ay - share * dy);
}

/**
 * The nearest of an outline's points within `reach`, or else a new one on its nearest edge.
 * @type {(outline: Outline, point: Point, reach: number) => Vertex | undefined}
 */
export function vertexAt(outline, point, reach) {
  const near = outline.flatMap((own, polygon) =>
    edgesOf(own).flatMap((edge, position) => [
      { polygon, position, isNew: false, distance: distanceTo(point, [edge[1], edge[1]]) },
      { polygon, position, isNew: true, distance: distanceTo(point, edge) },
    ]),
  );
  const within = near.filter(({ distance }) => distance <= reach);
  return within.sort((a, b) => Number(a.isNew) - Number(b.isNew) || a.distance - b.distance)[0];
}

/**
 * With a vertex at a `point`, or without that vertex. A piece that has no area left goes.
 * @type {(outline: Outline, vertex: Vertex, point?: Point) => Outline}
 */
export function withVertex(outline, { polygon, position, isNew }, point) {
  const [x, y] = rounded([...(point ?? [0, 0]), 0, 0]);
  /** @type {Point[]} */
  const added = point ? [[x, y]] : [];
  /** @type {(own: Point[]) => Point[]} */
  const changed = (own) => [...own.slice(0, position), ...added, ...own.slice(position + Number(!isNew))];
  return withoutEmpty(outline.map((own, k) => (k === polygon ? changed(own) : own)));
}

/** @type {(outline: Outline, rect: Rect) => Outline} */
export function cutTo(outline, [left, top, width, height]) {
  /** @type {(point: Point) => Point} */
  const inBox = ([x, y]) => [Math.max(left, Math.min(left + width, x)), Math.max(top, Math.min(top + height, y))];
  return withoutEmpty(outline.map((polygon) => polygon.map(inBox)));
}

/**
 * A label's box for its mended outline: each edge keeps its distance from the outline.
 * @type {(label: Box, outline: Outline) => Rect}
 */
export function boxFor({ box, outline: old }, outline) {
  if (!old?.length || outline.length === 0) return box;
  const [was, is] = [boundsOf(old), boundsOf(outline)];
  /** @type {Rect} */
  const followed = [box[0] + is[0] - was[0], box[1] + is[1] - was[1], box[2] + is[2] - was[2], box[3] + is[3] - was[3]];
  return rounded(Math.min(followed[2], followed[3]) >= 1 ? followed : box);
}
