// The photo with its boxes, and what the pointer does to them.

import { find, part, shape } from "./dom.js";
import { between, GRIPS, gripPoint, holds, inside, moved, resized, Viewport } from "./geometry.js";
import { encloses, vertexAt, withVertex } from "./outlines.js";
import { handleFrame, shapeOf, showsVertices } from "./shapes.js";

/** @import { Box, Outline, Rect } from "./api.js" */
/** @import { Grip, Point } from "./geometry.js" */
/** @import { Vertex } from "./outlines.js" */
/** @import { Drawn } from "./shapes.js" */
/** @typedef {{kind: "draw" | "move" | "resize" | "mend" | "pan", grip?: Grip, vertex?: Vertex}} Action */
/**
 * @typedef {object} Progress
 * @property {Point} start on the screen
 * @property {Point} anchor where it started in the photo, which zooming does not change
 * @property {Point} last
 * @property {boolean} hasMoved whether the pointer has moved enough for a drag
 * @property {Rect} [rect] what the box has become
 * @property {Outline} [outline] what the outline has become
 */
/** @typedef {Action & Progress} Drag */

/** In pixels of the screen: how near a handle must be, and how far the pointer must move for a drag. */
const HIT_RADIUS = 7;
const MIN_DRAG = 4;
/** Among more boxes than this, only the selected one shows its name. */
const MAX_NAMES = 8;
const RIGHT_BUTTON = 2;
const CURSORS = { draw: "", move: "move", resize: "", mend: "cell", pan: "grab" };
const ZOOM_PER_WHEEL_PIXEL = 0.002;
/** A pinch on a touchpad arrives as a few pixels of the wheel, with Ctrl. */
const PINCH_FACTOR = 5;

/** @type {(grip: Grip) => string} */
const gripCursor = ([across, down]) => `${["n", "", "s"][2 * down]}${["w", "", "e"][2 * across]}-resize`;

export class Stage {
  #element = part("stage");
  #picture = part("picture");
  #overlay = find("boxes", SVGSVGElement);
  #underPointer = find("under-pointer", SVGSVGElement);
  #view = new Viewport();
  /** @type {Point | null} */
  #size = null;
  /** @type {Drawn[]} */
  #boxes = [];
  #selected = -1;
  #penColour = "";
  /** @type {Box | undefined} */
  #preview;
  /** @type {Drag | null} */
  #drag = null;
  /** @type {Point | null} */
  #pointer = null;
  /** While the space bar is held. */
  #isPanning = false;

  /** @type {(rect: Rect) => void} */
  onDraw = () => {};
  /** @type {(rect: Rect) => void} the selected box has been moved or resized */
  onReshape = () => {};
  /** @type {(position: number) => void} */
  onSelect = () => {};
  /** @type {(outline: Outline) => void} a point of the selected outline has been moved, added or removed */
  onMend = () => {};
  /** @type {(point: Point) => void} a click on what has no box yet */
  onPoint = () => {};
  /** @type {(point: Point | null) => void} where such a click would be now */
  onHover = () => {};
  /** @type {(point: Point, isInside: boolean) => void} a click that adds a part to an object, or takes one away */
  onRefine = () => {};

  constructor() {
    const stage = this.#element;
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("pointermove", (event) => event.isPrimary && this.#move(this.#at(event)));
    stage.addEventListener("pointerup", (event) => event.isPrimary && this.#release(event));
    stage.addEventListener("pointercancel", () => this.cancelDrag());
    stage.addEventListener("pointerleave", () => this.#move(null));
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.fit()).observe(stage);
  }

  get isDragging() {
    return this.#drag !== null;
  }

  /** The pixels of the screen for one of the photo. */
  get scale() {
    return this.#view.scale;
  }

  /** The part of the photo that shows, if it has been zoomed in on. */
  get zoomedView() {
    if (!this.#size || !this.#view.isZoomedIn) return undefined;
    const far = this.#view.toPhoto([this.#element.clientWidth, this.#element.clientHeight]);
    return between(inside(this.#view.toPhoto([0, 0]), this.#size), inside(far, this.#size));
  }

  /**
   * Without a `size` there is nothing to draw on.
   * @type {(size: Point | null, image?: HTMLImageElement) => void}
   */
  showPhoto(size, image) {
    this.#size = size;
    this.#drag = null;
    this.#picture.replaceChildren(...(image ? [image] : []));
    this.fit();
  }

  /** @type {(boxes: Drawn[], selected: number, penColour: string) => void} */
  showBoxes(boxes, selected, penColour) {
    // A drag is for the box that it started on, so it ends if a key removes that or selects another.
    const isSameBox = String(boxes[selected]?.rect) === String(this.#boxes[this.#selected]?.rect);
    if (!isSameBox && ["move", "resize", "mend"].includes(this.#drag?.kind ?? "")) this.#drag = null;
    this.#boxes = boxes;
    this.#selected = selected;
    this.#penColour = penColour;
    this.#render();
  }

  /** @type {(box: Box | undefined) => void} */
  showPreview(box) {
    this.#preview = box;
    this.#renderUnderPointer();
  }

  fit() {
    if (this.#size) this.#view.fit(this.#size, [this.#element.clientWidth, this.#element.clientHeight]);
    this.#render();
    this.#move(this.#pointer);
  }

  /** @type {(factor: number) => void} */
  zoom(factor) {
    this.#view.zoom(factor, this.#pointer ?? [this.#element.clientWidth / 2, this.#element.clientHeight / 2]);
    this.#render();
    this.#move(this.#pointer);
  }

  /** @type {(isPanning: boolean) => void} */
  setPanning(isPanning) {
    this.#isPanning = isPanning;
    this.#move(this.#pointer);
  }

  cancelDrag() {
    this.#drag = null;
    this.#render();
  }

  /** @type {(event: MouseEvent) => Point} */
  #at(event) {
    const { left, top } = this.#element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** @type {(event: WheelEvent) => void} */
  #wheel(event) {
    event.preventDefault();
    this.#pointer = this.#at(event);
    this.zoom(Math.exp(-event.deltaY * ZOOM_PER_WHEEL_PIXEL * (event.ctrlKey ? PINCH_FACTOR : 1)));
  }

  /** @type {(drawn: Drawn) => Drawn} */
  #onScreen(drawn) {
    const outline = drawn.outline?.map((polygon) => polygon.map((point) => this.#view.pointOnScreen(point)));
    return { ...drawn, rect: this.#view.toScreen(drawn.rect), outline };
  }

  /** @type {(point: Point) => Action} */
  #actionAt(point) {
    const selected = this.#boxes[this.#selected];
    if (this.#isPanning) return { kind: "pan" };
    if (!selected) return { kind: "draw" };
    const drawn = this.#onScreen(selected);
    const frame = handleFrame(drawn);
    const vertex = showsVertices(drawn) ? vertexAt(drawn.outline ?? [], point, MIN_DRAG + 1) : undefined;
    if (vertex) return { kind: "mend", vertex };
    const grip = GRIPS.find((grip) => holds([...gripPoint(frame, grip), 0, 0], point, HIT_RADIUS));
    if (grip) return { kind: "resize", grip };
    return { kind: holds(frame, point, 0) ? "move" : "draw" };
  }

  /** @type {(event: PointerEvent) => void} */
  #press(event) {
    if (!this.#size || !event.isPrimary || event.target === part("toast")) return;
    const start = this.#at(event);
    /** @type {Action} */
    const action = event.button === 0 ? this.#actionAt(start) : { kind: "pan" };
    this.#drag = { ...action, start, anchor: this.#view.toPhoto(start), last: start, hasMoved: false };
    this.#element.setPointerCapture(event.pointerId);
  }

  /** @type {(point: Point | null) => void} */
  #move(point) {
    this.#pointer = point;
    const drag = this.#drag;
    if (point && drag) {
      drag.hasMoved ||= Math.hypot(point[0] - drag.start[0], point[1] - drag.start[1]) >= MIN_DRAG;
      if (!drag.hasMoved) return;
      if (drag.kind === "pan") this.#view.pan([point[0] - drag.last[0], point[1] - drag.last[1]]);
      else Object.assign(drag, this.#dragged(drag, point));
      drag.last = point;
      if (drag.kind === "draw" && this.#selected >= 0) this.onSelect(-1);
      this.#render();
    } else if (point) {
      const { kind, grip } = this.#actionAt(point);
      this.#element.style.cursor = grip ? gripCursor(grip) : CURSORS[kind];
    }
    const isFree = point && !drag && !this.#isPanning && this.#selected < 0 && this.#smallestAt(point) < 0;
    this.onHover(isFree ? this.#inPhoto(point) : null);
    this.#renderUnderPointer();
  }

  /** @type {(point: Point) => Point | null} */
  #inPhoto(point) {
    const own = this.#view.toPhoto(point);
    return this.#size && holds([0, 0, ...this.#size], own, 0) ? own : null;
  }

  /** @type {(drag: Drag, point: Point) => Pick<Drag, "rect" | "outline">} */
  #dragged({ kind, anchor: from, grip, vertex }, point) {
    const size = this.#size ?? [0, 0];
    const to = this.#view.toPhoto(point);
    const selected = this.#boxes[this.#selected];
    if (kind === "draw" || !selected) return { rect: between(inside(from, size), inside(to, size)) };
    if (vertex) return { outline: withVertex(selected.outline ?? [], vertex, inside(to, size)) };
    const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
    if (!grip) return { rect: moved(selected.rect, [dx, dy], size) };
    const [x, y] = gripPoint(selected.rect, grip);
    return { rect: resized(selected.rect, grip, inside([x + dx, y + dy], size)) };
  }

  /** @type {(event: PointerEvent) => void} */
  #release(event) {
    const drag = this.#drag;
    this.cancelDrag();
    if (!drag) return;
    const shorter = drag.rect ? Math.min(drag.rect[2], drag.rect[3]) : 0;
    // A hand that slips during a click draws a box too small to be meant.
    const hasSlipped =
      drag.kind === "draw" && drag.rect && Math.max(drag.rect[2], drag.rect[3]) * this.scale < HIT_RADIUS;
    if (!drag.hasMoved || hasSlipped) this.#click(drag.start, event);
    else if (drag.outline) this.onMend(drag.outline);
    else if (!drag.rect || shorter < 1) return;
    else if (drag.kind !== "draw") this.onReshape(drag.rect);
    else if (shorter * this.scale >= MIN_DRAG) this.onDraw(drag.rect);
  }

  /** @type {(at: Point, event: PointerEvent) => void} */
  #click(at, { button, shiftKey, altKey, ctrlKey, metaKey }) {
    if (this.#isPanning || (button !== 0 && button !== RIGHT_BUTTON)) return;
    const removes = altKey || button === RIGHT_BUTTON;
    const { vertex } = this.#actionAt(at);
    const point = this.#inPhoto(at);
    const under = this.#smallestAt(at);
    if (removes && vertex && !vertex.isNew) this.onMend(withVertex(this.#boxes[this.#selected]?.outline ?? [], vertex));
    else if (removes && this.#isNearOutline(at)) return;
    else if (point && (removes || shiftKey)) this.onRefine(point, !removes);
    else if (removes || vertex) return;
    else if (point && (ctrlKey || metaKey || (under < 0 && this.#selected < 0))) this.onPoint(point);
    else this.onSelect(under);
  }

  /**
   * A click there was meant for one of the selected outline's points.
   * @type {(point: Point) => boolean}
   */
  #isNearOutline(point) {
    const selected = this.#boxes[this.#selected];
    const drawn = selected && this.#onScreen(selected);
    return Boolean(drawn && showsVertices(drawn) && vertexAt(drawn.outline ?? [], point, 2 * HIT_RADIUS));
  }

  /**
   * Inside the box of a large outline there may be other objects, so only the outline and the box's edges count.
   * @type {(drawn: Drawn, point: Point) => boolean}
   */
  #isUnder(drawn, point) {
    const rect = this.#view.toScreen(drawn.rect);
    if (drawn.kind === "proposal" || !holds(rect, point, MIN_DRAG)) return false;
    const isInner = showsVertices({ ...drawn, rect }) && holds(rect, point, -MIN_DRAG);
    return !isInner || encloses(drawn.outline ?? [], this.#view.toPhoto(point));
  }

  /**
   * Of the boxes under a point, so that one inside another can be reached. A further click takes the next larger.
   * @type {(point: Point) => number}
   */
  #smallestAt(point) {
    const under = [...this.#boxes.entries()].filter(([, drawn]) => this.#isUnder(drawn, point));
    under.sort(([, a], [, b]) => a.rect[2] * a.rect[3] - b.rect[2] * b.rect[3]);
    const next = under.findIndex(([position]) => position === this.#selected) + 1;
    return under[next % under.length]?.[0] ?? -1;
  }

  #render() {
    const [left, top, width, height] = this.#view.toScreen([0, 0, ...(this.#size ?? [0, 0])]);
    Object.assign(this.#picture.style, {
      left: `${left}px`,
      top: `${top}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
    const drag = this.#drag;
    const shapes = this.#boxes.map((box, position) => {
      const isSelected = position === this.#selected;
      const { rect = box.rect, outline = box.outline } = isSelected && drag && drag.kind !== "draw" ? drag : {};
      const isNamed = isSelected || box.kind === "proposal" || this.#boxes.length <= MAX_NAMES;
      return shapeOf(this.#onScreen({ ...box, rect, outline }), isSelected, isNamed);
    });
    if (drag?.kind === "draw" && drag.rect) shapes.push(this.#inPen({ rect: drag.rect, kind: "label" }));
    this.#overlay.replaceChildren(...(this.#size ? shapes : []));
    this.#renderUnderPointer();
  }

  /** @type {(drawn: Omit<Drawn, "text" | "colour">) => SVGElement} */
  #inPen(drawn) {
    return shapeOf(this.#onScreen({ ...drawn, text: "", colour: this.#penColour }), false, false);
  }

  #renderUnderPointer() {
    const own = this.#preview;
    const preview = own ? [this.#inPen({ rect: own.box, outline: own.outline, kind: "preview" })] : [];
    this.#underPointer.replaceChildren(...(this.#size ? [...this.#guides(), ...preview] : []));
  }

  /** Lines through the pointer, which show where a box must start to touch its object on two sides. */
  #guides() {
    if (!this.#pointer || this.#drag || this.#actionAt(this.#pointer).kind !== "draw") return [];
    const [x, y] = this.#pointer;
    return [
      shape("line", { class: "guide", x1: x, x2: x, y1: 0, y2: "100%" }),
      shape("line", { class: "guide", x1: 0, x2: "100%", y1: y, y2: y }),
    ];
  }
}
