// The photo with its boxes, and what the pointer does to them.

import { find, part, shape } from "./dom.js";
import { between, GRIPS, gripPoint, holds, inside, moved, resized, Viewport } from "./geometry.js";

/** @import { Rect } from "./api.js" */
/** @import { Grip, Point } from "./geometry.js" */
/** @typedef {{rect: Rect, text: string, colour: string, kind: "label" | "suggestion" | "arriving" | "ignored"}} Drawn */
/**
 * @typedef {object} Drag
 * @property {"draw" | "move" | "resize" | "pan"} kind
 * @property {Point} start on the screen
 * @property {Point} anchor where it started in the photo, which zooming does not change
 * @property {Point} last
 * @property {Grip | undefined} grip
 * @property {Rect | null} rect what the box has become, once the pointer has moved enough
 */

/** In pixels of the screen: how near a handle must be, and how far the pointer must move for a drag. */
const HIT_RADIUS = 7;
const MIN_DRAG = 4;
const HANDLE = 7;
/** Among more boxes than this, only the selected one shows its name. */
const MAX_NAMES = 8;
const ZOOM_PER_WHEEL_PIXEL = 0.002;
/** A pinch on a touchpad arrives as a few pixels of the wheel, with Ctrl. */
const PINCH_FACTOR = 5;

/** @type {(grip: Grip) => string} */
const gripCursor = ([across, down]) => `${["n", "", "s"][2 * down]}${["w", "", "e"][2 * across]}-resize`;

export class Stage {
  #element = part("stage");
  #picture = part("picture");
  #overlay = find("boxes", SVGSVGElement);
  #view = new Viewport();
  /** @type {Point | null} */
  #size = null;
  /** @type {Drawn[]} */
  #boxes = [];
  #selected = -1;
  #penColour = "";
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

  constructor() {
    const stage = this.#element;
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("pointermove", (event) => event.isPrimary && this.#move(this.#at(event)));
    stage.addEventListener("pointerup", (event) => event.isPrimary && this.#release());
    stage.addEventListener("pointercancel", () => this.cancelDrag());
    stage.addEventListener("pointerleave", () => this.#move(null));
    stage.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.fit()).observe(stage);
  }

  get isDragging() {
    return this.#drag !== null;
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
    if (!isSameBox && (this.#drag?.kind === "move" || this.#drag?.kind === "resize")) this.#drag = null;
    this.#boxes = boxes;
    this.#selected = selected;
    this.#penColour = penColour;
    this.#render();
  }

  fit() {
    if (this.#size) this.#view.fit(this.#size, [this.#element.clientWidth, this.#element.clientHeight]);
    this.#move(this.#pointer);
  }

  /** @type {(factor: number) => void} */
  zoom(factor) {
    this.#view.zoom(factor, this.#pointer ?? [this.#element.clientWidth / 2, this.#element.clientHeight / 2]);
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

  /** @type {(point: Point) => Pick<Drag, "kind" | "grip">} */
  #actionAt(point) {
    const selected = this.#boxes[this.#selected];
    if (this.#isPanning) return { kind: "pan", grip: undefined };
    if (!selected) return { kind: "draw", grip: undefined };
    const rect = this.#view.toScreen(selected.rect);
    const grip = GRIPS.find((grip) => holds([...gripPoint(rect, grip), 0, 0], point, HIT_RADIUS));
    if (grip) return { kind: "resize", grip };
    return { kind: holds(rect, point, 0) ? "move" : "draw", grip };
  }

  /** @type {(event: PointerEvent) => void} */
  #press(event) {
    if (!this.#size || !event.isPrimary || event.target === part("toast")) return;
    const start = this.#at(event);
    /** @type {Pick<Drag, "kind" | "grip">} */
    const action = event.button === 0 ? this.#actionAt(start) : { kind: "pan", grip: undefined };
    this.#drag = { ...action, start, anchor: this.#view.toPhoto(start), last: start, rect: null };
    this.#element.setPointerCapture(event.pointerId);
  }

  /** @type {(point: Point | null) => void} */
  #move(point) {
    this.#pointer = point;
    const drag = this.#drag;
    if (point && drag) {
      const hasMoved = Math.hypot(point[0] - drag.start[0], point[1] - drag.start[1]) >= MIN_DRAG;
      if (drag.kind === "pan") this.#view.pan([point[0] - drag.last[0], point[1] - drag.last[1]]);
      else if (hasMoved || drag.rect) drag.rect = this.#dragged(drag, point);
      drag.last = point;
      if (drag.kind === "draw" && drag.rect && this.#selected >= 0) this.onSelect(-1);
    } else if (point) {
      const { kind, grip } = this.#actionAt(point);
      this.#element.style.cursor = grip ? gripCursor(grip) : { draw: "", move: "move", resize: "", pan: "grab" }[kind];
    }
    this.#render();
  }

  /** @type {(drag: Drag, point: Point) => Rect} */
  #dragged({ kind, anchor: from, grip }, point) {
    const size = this.#size ?? [0, 0];
    const to = this.#view.toPhoto(point);
    const selected = this.#boxes[this.#selected];
    if (kind === "draw" || !selected) return between(inside(from, size), inside(to, size));
    if (grip) return resized(selected.rect, grip, inside(to, size));
    return moved(selected.rect, [to[0] - from[0], to[1] - from[1]], size);
  }

  #release() {
    const drag = this.#drag;
    this.cancelDrag();
    if (!drag || drag.kind === "pan") return;
    if (!drag.rect) {
      this.onSelect(this.#smallestAt(drag.start));
      return;
    }
    const shorter = Math.min(drag.rect[2], drag.rect[3]);
    if (drag.kind === "draw" && shorter >= 1 && shorter * this.#view.scale >= MIN_DRAG) this.onDraw(drag.rect);
    if (drag.kind !== "draw" && shorter >= 1) this.onReshape(drag.rect);
  }

  /**
   * Of the boxes under a point, so that one inside another can be reached. A further click takes the next larger.
   * @type {(point: Point) => number}
   */
  #smallestAt(point) {
    const under = [...this.#boxes.entries()].filter(([, { rect }]) =>
      holds(this.#view.toScreen(rect), point, MIN_DRAG),
    );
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
      const rect = isSelected && drag?.kind !== "draw" && drag?.rect ? drag.rect : box.rect;
      return this.#shapeOf({ ...box, rect }, isSelected);
    });
    if (drag?.kind === "draw" && drag.rect) {
      shapes.push(this.#shapeOf({ rect: drag.rect, text: "", colour: this.#penColour, kind: "label" }, false));
    }
    this.#overlay.replaceChildren(...(this.#size ? [...this.#guides(), ...shapes] : []));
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

  /** @type {(box: Drawn, isSelected: boolean) => SVGElement} */
  #shapeOf({ rect, text, colour, kind }, isSelected) {
    const onScreen = this.#view.toScreen(rect);
    const [x, y, width, height] = onScreen;
    const frames = ["halo", "frame"].map((role) => shape("rect", { class: role, x, y, width, height }));
    const group = shape("g", { class: isSelected ? `${kind} selected` : kind }, ...frames);
    group.style.setProperty("--colour", colour);
    if (isSelected || this.#boxes.length <= MAX_NAMES) group.append(shape("text", { x: x + 5, y: y + 14 }, text));
    for (const grip of isSelected ? GRIPS : []) {
      const [left, top] = gripPoint(onScreen, grip);
      group.append(
        shape("rect", { class: "handle", x: left - HANDLE / 2, y: top - HANDLE / 2, width: HANDLE, height: HANDLE }),
      );
    }
    return group;
  }
}
