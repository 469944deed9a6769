// Boxes, and how the photo lies on the screen.

/** @import { Rect } from "./api.js" */
/** @typedef {[number, number]} Point */
/** @typedef {[number, number]} Grip where on a box, from 0 to 1 across and down */

/** @type {Grip[]} */
export const GRIPS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
  [0.5, 0],
  [1, 0.5],
  [0.5, 1],
  [0, 0.5],
];

/** Two boxes that overlap by more than this IoU are about one object, as on the server. */
export const SAME_OBJECT_IOU = 0.5;

const MARGIN = 14;
const MAX_ZOOM = 60;

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * Its edges are rounded, not its size, so a box that ends at the photo's edge does not pass it.
 * @type {(rect: Rect) => Rect}
 */
export const rounded = ([x, y, w, h]) => [
  tenths(x),
  tenths(y),
  tenths(tenths(x + w) - tenths(x)),
  tenths(tenths(y + h) - tenths(y)),
];

/** @type {(a: Rect, b: Rect) => number} */
function shared([ax, ay, aw, ah], [bx, by, bw, bh]) {
  const across = Math.max(0, Math.min(ax + aw, bx + bw) - Math.max(ax, bx));
  return across * Math.max(0, Math.min(ay + ah, by + bh) - Math.max(ay, by));
}

/**
 * The share of the smaller that lies inside the other.
 * @type {(a: Rect, b: Rect) => number}
 */
export const containment = (a, b) => shared(a, b) / Math.min(a[2] * a[3], b[2] * b[3]);

/**
 * Intersection over union.
 * @type {(a: Rect, b: Rect) => number}
 */
export const iou = (a, b) => shared(a, b) / (a[2] * a[3] + b[2] * b[3] - shared(a, b));

/** @type {(value: number) => number} */
const tenths = (value) => Math.round(value * 10) / 10;

/** @type {(a: Point, b: Point) => Rect} */
export const between = ([ax, ay], [bx, by]) => [
  Math.min(ax, bx),
  Math.min(ay, by),
  Math.abs(ax - bx),
  Math.abs(ay - by),
];

/** @type {(point: Point, size: Point) => Point} */
export const inside = ([x, y], [width, height]) => [clamp(x, 0, width), clamp(y, 0, height)];

/** @type {(rect: Rect, point: Point, slack: number) => boolean} */
export const holds = ([x, y, w, h], [px, py], slack) =>
  px >= x - slack && px <= x + w + slack && py >= y - slack && py <= y + h + slack;

/** @type {(rect: Rect, grip: Grip) => Point} */
export const gripPoint = ([x, y, w, h], [across, down]) => [x + across * w, y + down * h];

/**
 * It stays inside the photo, or no further outside than it was.
 * @type {(rect: Rect, by: Point, size: Point) => Rect}
 */
export const moved = ([x, y, w, h], [dx, dy], [width, height]) => [
  clamp(x + dx, Math.min(x, 0), Math.max(x, width - w)),
  clamp(y + dy, Math.min(y, 0), Math.max(y, height - h)),
  w,
  h,
];

/**
 * Its right and bottom edges move, but no further outside the photo than they were.
 * @type {(rect: Rect, by: Point, size: Point) => Rect}
 */
export const stretched = ([x, y, w, h], [dx, dy], [width, height]) => [
  x,
  y,
  clamp(w + dx, Math.min(w, 1), Math.max(w, width - x)),
  clamp(h + dy, Math.min(h, 1), Math.max(h, height - y)),
];

/** @type {(rect: Rect, grip: Grip, to: Point) => Rect} */
export const resized = ([x, y, w, h], [across, down], [px, py]) =>
  between([across === 0 ? px : x, down === 0 ? py : y], [across === 1 ? px : x + w, down === 1 ? py : y + h]);

export class Viewport {
  scale = 1;
  /** @type {Point} where the photo's corner is on the screen */
  corner = [0, 0];
  /** The scale at which the whole photo shows. */
  #fitting = 1;

  /** @type {(photo: Point, screen: Point) => void} */
  fit([width, height], [across, down]) {
    this.#fitting = Math.min((across - 2 * MARGIN) / width, (down - 2 * MARGIN) / height);
    this.scale = this.#fitting;
    this.corner = [(across - width * this.scale) / 2, (down - height * this.scale) / 2];
  }

  /** @type {(factor: number, pivot: Point) => void} */
  zoom(factor, pivot) {
    const [x, y] = this.toPhoto(pivot);
    this.scale = clamp(this.scale * factor, this.#fitting / 2, this.#fitting * MAX_ZOOM);
    this.corner = [pivot[0] - x * this.scale, pivot[1] - y * this.scale];
  }

  get isZoomedIn() {
    return this.scale > this.#fitting;
  }

  /** @type {(by: Point) => void} */
  pan([dx, dy]) {
    this.corner = [this.corner[0] + dx, this.corner[1] + dy];
  }

  /** @type {(point: Point) => Point} */
  toPhoto([x, y]) {
    return [(x - this.corner[0]) / this.scale, (y - this.corner[1]) / this.scale];
  }

  /** @type {(point: Point) => Point} */
  pointOnScreen([x, y]) {
    return [this.corner[0] + x * this.scale, this.corner[1] + y * this.scale];
  }

  /** @type {(rect: Rect) => Rect} */
  toScreen([x, y, w, h]) {
    return [...this.pointOnScreen([x, y]), w * this.scale, h * this.scale];
  }
}
