// Outliving the server: edits that could not be saved wait in the browser's storage, and the tab finds the next server.

import { api, CONFLICT, RequestError } from "./api.js";
import { counted, toast } from "./dom.js";
import { withRenameCount } from "./renames.js";

/** @import { Edit, Entry, Session } from "./api.js" */
/**
 * @typedef {object} Draft
 * @property {string} name the photo's
 * @property {Edit | undefined} unanswered an earlier edit, which may or may not have been saved
 * @property {Edit} edit
 * @property {number} renames the number of renamings that the edit's names have been through
 */

const TOKEN_DIGITS = 32;
const TAB = crypto.randomUUID();

/** @type {Session | undefined} its key is never stored or sent */
let session;

const prefix = () => `draft/${session?.id}/`;

/**
 * Keeps a photo's unsaved labels or, without a draft, forgets them. Says whether the browser allowed that.
 * @type {(name: string, draft?: Draft) => boolean}
 */
export function keepDraft(name, draft) {
  const key = `${prefix()}${TAB}/${name}`;
  try {
    if (draft) localStorage.setItem(key, JSON.stringify(draft));
    else localStorage.removeItem(key);
    return true;
  } catch {
    return false;
  }
}

/** @type {() => [string, Draft][]} */
function storedDrafts() {
  try {
    const own = Object.entries(localStorage).filter(([key]) => key.startsWith(prefix()));
    return own.map(([key, text]) => [key, JSON.parse(text)]);
  } catch {
    return [];
  }
}

/**
 * A photo that was moved meanwhile is known by its last name. The revision keeps an edit from any other photo.
 * @type {(name: string, entries: Entry[]) => number}
 */
function positionOf(name, entries) {
  const exact = entries.findIndex((entry) => entry.name === name && entry.state !== "missing");
  const isNamesake = (/** @type {Entry} */ entry) => entry.name.split("/").pop() === name.split("/").pop();
  const namesakes = entries.filter(isNamesake);
  return exact < 0 && namesakes.length === 1 ? entries.findIndex(isNamesake) : exact;
}

/** @type {(photo: number, draft: Draft) => Promise<unknown>} */
async function replay(photo, { unanswered, edit, renames }) {
  // Another tab may have replayed both already. Then the first is refused, and the second changes nothing.
  const { revision } = unanswered ? await api.edit(photo, unanswered).catch(() => edit) : edit;
  return api.edit(photo, { ...edit, revision: withRenameCount(revision, renames) });
}

/**
 * Saves what any tab left unsaved, and says whether there was any. It fails if the server does.
 * @type {(entries: Entry[]) => Promise<boolean>}
 */
export async function restoreDrafts(entries) {
  session ??= await api.session();
  const drafts = storedDrafts();
  const failures = [];
  for (const [key, draft] of drafts) {
    const photo = positionOf(draft.name, entries);
    try {
      if (photo < 0) throw new Error("it is not in the folder; they are kept for when it is");
      await replay(photo, draft);
      localStorage.removeItem(key);
    } catch (error) {
      if (!(error instanceof Error) || (error instanceof RequestError && error.isRetryable)) throw error;
      const isConflict = error instanceof RequestError && error.status === CONFLICT;
      if (isConflict) localStorage.removeItem(key);
      failures.push(`${draft.name}: ${isConflict ? "it was changed elsewhere" : error.message}`);
    }
  }
  if (failures.length > 0) toast(`Your last changes were not saved to ${failures.join("; ")}.`, true);
  else if (drafts.length > 0) toast(`Saved the changes that were waiting, to ${counted(drafts.length, "photo")}.`);
  return drafts.length > 0;
}

/** The page's address at a new server of this folder, if one has taken this port. */
export async function findSuccessor() {
  if (!session) return undefined;
  const nonce = await (await fetch("/nonce")).text();
  const secret = new TextEncoder().encode(`${location.port || 80} ${nonce} ${session.key}`);
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", secret));
  const token = Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const address = `/${token.slice(0, TOKEN_DIGITS)}/`;
  return (await fetch(`${address}api/status`)).ok ? address : undefined;
}
