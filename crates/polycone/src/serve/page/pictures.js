// Fetching photos ahead of time, and thumbnails a few at a time, so that neither keeps the user waiting.

import { api } from "./api.js";

/** Each is held decoded, which is 48 MB at 12 megapixels. */
const KEPT_PHOTOS = 6;
/** A browser opens only six connections, and saving needs one. */
const THUMBNAILS_AT_ONCE = 2;

/** @type {Map<string, Promise<HTMLImageElement>>} by their addresses; the last used comes last */
const photos = new Map();

/** @type {(address: string) => Promise<HTMLImageElement>} */
async function load(address) {
  const image = new Image();
  image.alt = "";
  image.src = address;
  await image.decode();
  return image;
}

/** @type {(photo: number) => Promise<HTMLImageElement>} */
export function picture(photo) {
  const address = api.imageAddress(photo);
  const wanted = photos.get(address) ?? load(address);
  photos.delete(address);
  photos.set(address, wanted);
  wanted.catch(() => photos.delete(address));
  for (const old of [...photos.keys()].slice(0, -KEPT_PHOTOS)) photos.delete(old);
  return wanted;
}

/** @type {Set<string>} */
const fetched = new Set();
/** @type {{photo: number, holder: Element, show: (address: string) => void}[]} */
const waiting = [];
let inFlight = 0;

/**
 * Calls `show` once the thumbnail is at hand, unless its `holder` has left the page before its turn.
 * @type {(photo: number, holder: Element, show: (address: string) => void) => void}
 */
export function thumbnail(photo, holder, show) {
  if (fetched.has(api.thumbnailAddress(photo))) {
    show(api.thumbnailAddress(photo));
    return;
  }
  waiting.push({ photo, holder, show });
  queueMicrotask(fetchThumbnails);
}

async function fetchThumbnails() {
  if (inFlight === THUMBNAILS_AT_ONCE) return;
  inFlight += 1;
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const address = api.thumbnailAddress(next.photo);
    // The server marks a photo that it cannot read, and the strip then shows that.
    if (next.holder.isConnected && (await load(address).catch(() => null))) {
      fetched.add(address);
      next.show(address);
    }
  }
  inFlight -= 1;
}
