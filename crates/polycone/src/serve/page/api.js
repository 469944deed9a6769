// The server's routes, and the shapes of what they give.

/** @typedef {[number, number, number, number]} Rect x, y, width and height in the photo's pixels */
/** @typedef {[number, number][][]} Outline the points of a polygon for each piece of an object */
/** @typedef {{label: string, box: Rect, ignore?: boolean, parts?: unknown[], outline?: Outline, mask?: unknown}} Box */
/**
 * @typedef {object} Prompt what the user has said of an object
 * @property {string} label
 * @property {Rect} [box]
 * @property {[number, number][]} inside
 * @property {[number, number][]} outside
 * @property {Rect | undefined} [view] what has been zoomed in on
 */
/** @typedef {{boxes: Box[], dropped: Rect[], finished: boolean}} Labels */
/** @typedef {Labels & {revision: string}} Edit */
/** @typedef {[string, string]} Rename a class's old name and its new one */
/** @typedef {Edit & {name: string, size: [number, number], problem: string | null, renames: Rename[]}} Sheet */
/** @typedef {{id: string, key: string}} Session */
/** @typedef {"unlabelled" | "suggested" | "started" | "done" | "empty" | "broken" | "missing"} PhotoState */
/** @typedef {{name: string, state: PhotoState, classes: string[], split: string | null, version: number}} Entry */
/** @typedef {{name: string, boxes: number}} ClassCount */
/** @typedef {{ap: number, low: number, high: number}} Interval */
/** @typedef {Interval & {photos: number}} Accuracy */
/** @typedef {{is_on: boolean, is_ready: boolean, progress: string | null, problem: string | null}} Outlines */
/**
 * @typedef {object} Learner
 * @property {"waiting" | "preparing" | "training" | "ready" | "failed"} activity
 * @property {number} round how many times it has trained
 * @property {number} photos the finished photos that the model learned from
 * @property {number} photos_needed
 * @property {boolean} has_model
 * @property {string | null} detail
 * @property {string | null} no_network why it uses templates
 * @property {Accuracy[]} accuracy
 * @property {(Interval & {name: string})[]} classes
 * @property {string} advice
 */
/**
 * @typedef {object} Status
 * @property {number} version changes whenever the list of photos does
 * @property {string} folder
 * @property {number} photos
 * @property {number} finished
 * @property {ClassCount[]} classes
 * @property {Record<string, number[]>} colours
 * @property {Rename[]} renames
 * @property {Learner} learner
 * @property {Outlines} outlines
 * @property {string[]} notes
 */
/**
 * @typedef {object} Dispute
 * @property {number} photo
 * @property {string} name
 * @property {[number, number]} size
 * @property {"unlabelled" | "mislabelled" | "misplaced" | "repeated" | "unseen"} kind
 * @property {Box | null} labelled
 * @property {Box | null} found
 * @property {Box | null} mended what takes the place of `labelled` if the model is right
 */

export const CONFLICT = 409;
export const FORBIDDEN = 403;
const SERVER_ERROR = 500;

export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server did not answer
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. */
  get isRetryable() {
    return this.status === 0 || this.status === FORBIDDEN || this.status >= SERVER_ERROR;
  }
}

/**
 * @template T
 * @param {string} method
 * @param {string} route
 * @param {unknown} [content]
 * @returns {Promise<T>}
 */
async function ask(method, route, content) {
  const body = content === undefined ? null : JSON.stringify(content);
  const headers = { "content-type": "application/json" };
  const response = await fetch(`api/${route}`, { method, headers, body }).catch(() => {
    throw new RequestError("polycone is not running; start it again to go on", 0);
  });
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response.json();
}

/** @type {number[]} the version of each photo's file, which keeps the browser from showing an older picture */
let versions = [];

/** @type {(photo: number, kind: string) => string} */
const pictureAddress = (photo, kind) => `api/photos/${photo}/${kind}${versions[photo] ? `?${versions[photo]}` : ""}`;

export const api = {
  /** @returns {Promise<Session>} */
  session: () => ask("GET", "session"),
  /** @returns {Promise<Status>} */
  status: () => ask("GET", "status"),
  /** @returns {Promise<Entry[]>} */
  async photos() {
    /** @type {Entry[]} */
    const entries = await ask("GET", "photos");
    versions = entries.map(({ version }) => version);
    return entries;
  },
  /** @returns {Promise<number[]>} */
  queue: () => ask("GET", "queue"),
  /** @returns {Promise<Dispute[]>} */
  disputes: () => ask("GET", "disputes"),
  /** @type {(dispute: Dispute) => Promise<null>} */
  dismiss: (dispute) => ask("POST", "disputes/dismiss", dispute),
  /** @type {(photo: number) => Promise<Sheet>} */
  sheet: (photo) => ask("GET", `photos/${photo}`),
  /** @type {(photo: number, edit: Edit) => Promise<Sheet>} */
  edit: (photo, edit) => ask("PUT", `photos/${photo}`, edit),
  /** @type {(photo: number) => Promise<Box[]>} */
  suggestions: (photo) => ask("GET", `photos/${photo}/suggestions`),
  /** @type {(photo: number) => Promise<null>} */
  prepare: (photo) => ask("POST", `photos/${photo}/prepare`, {}),
  /** @type {(photo: number, prompt: Prompt) => Promise<Box[]>} */
  outlines: (photo, prompt) => ask("POST", `photos/${photo}/outlines`, prompt),
  /** @type {(photo: number, name: string) => Promise<Box[]>} */
  lookAlikes: (photo, name) => ask("POST", `photos/${photo}/look-alikes`, { name }),
  /** @type {(isOn: boolean) => Promise<null>} */
  keepOutlines: (isOn) => ask("POST", "outlines", { is_on: isOn }),
  /** @type {(name: string) => Promise<null>} */
  addClass: (name) => ask("POST", "classes/add", { name }),
  /** @type {(name: string, to: string) => Promise<null>} */
  renameClass: (name, to) => ask("POST", "classes/rename", { name, to }),
  /** @type {(name: string) => Promise<null>} */
  removeClass: (name) => ask("POST", "classes/remove", { name }),
  /** @returns {Promise<{path: string}>} */
  saveModel: () => ask("POST", "model", {}),
  /** @type {(to: string) => Promise<{path: string, photos: number, boxes: number, notes: string[]}>} */
  exportAs: (to) => ask("POST", "export", { to }),
  /** @type {(photo: number) => string} */
  imageAddress: (photo) => pictureAddress(photo, "image"),
  /** @type {(photo: number) => string} */
  thumbnailAddress: (photo) => pictureAddress(photo, "thumbnail"),
};
