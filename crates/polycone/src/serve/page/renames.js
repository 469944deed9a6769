// The renamings of classes, wherever they were made. Every name that the page holds is kept up to date with them.

/** @import { Box, Rename } from "./api.js" */
/** @typedef {(name: string) => string} Renamer gives a class's new name */

/** @type {Rename[]} */
let known = [];
/** @type {((rename: Renamer) => void)[]} */
const listeners = [];

/** The number of renamings that the page's names have been through. */
export const renameCount = () => known.length;

/** @type {(listener: (rename: Renamer) => void) => void} */
export function onRename(listener) {
  listeners.push(listener);
}

/**
 * What brings up to date a name that has been through so many renamings.
 * @type {(count: number) => Renamer}
 */
export const renamerSince = (count) => (name) =>
  known.slice(count).reduce((own, [old, renamed]) => (own === old ? renamed : own), name);

/**
 * Takes in the renamings that came with an answer, and gives what brings that answer's own names up to date.
 * @type {(renames: Rename[]) => Renamer}
 */
export function followRenames(renames) {
  const count = known.length;
  if (renames.length > count) {
    known = renames;
    for (const listener of listeners) listener(renamerSince(count));
  }
  return renamerSince(renames.length);
}

/** @type {(boxes: Box[], rename: Renamer) => Box[]} */
export const renamed = (boxes, rename) => boxes.map((box) => ({ ...box, label: rename(box.label) }));

/**
 * A revision ends with the number of renamings that an edit's names have been through. The server applies the rest.
 * @type {(revision: string, count: number) => string}
 */
export const withRenameCount = (revision, count) => `${revision.split("-")[0]}-${count}`;
