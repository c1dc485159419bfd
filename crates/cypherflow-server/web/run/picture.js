// What the server says there is to draw of a submission.

import { request, submissionPath } from "../api.js";
import { count } from "../text.js";
import { pause } from "../waiting.js";

/** @import { Task } from "../api.js" */
/** @import { NodeRecord } from "../values.js" */

/**
 * @typedef {NodeRecord & {number: number, tasks: Task[], hidden: number}} DrawnNode
 *   `hidden` counts its relationships that are not drawn.
 *
 * @typedef {object} Group
 * @property {string} name
 * @property {[number, number]} depths
 * @property {number} size
 * @property {{state: string, size: number, examples: number[]}[]} states
 *
 * @typedef {object} Picture
 * @property {"whole" | "neighbourhood" | "summary"} form
 * @property {number} nodeCount
 * @property {number} relationshipCount
 * @property {Record<string, number>} states How many tasks are in each.
 * @property {DrawnNode | null} sink The node that all else leads to, if there is one.
 * @property {DrawnNode[]} nodes
 * @property {{from: number, to: number, type: string}[]} relationships
 * @property {Group[]} groups
 * @property {{from: number, to: number, size: number}[]} links
 */

const LEAST_PAUSE = 250;

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {number} [around] In a large submission, the node whose neighbourhood is wanted.
 * @returns {Promise<Picture>}
 */
export function readPicture(id, signal, around) {
  return request(submissionPath(id, "graph"), { search: { around }, signal });
}

/**
 * Whether expansions have added to the graph between two pictures of it.
 * @param {Picture} earlier
 * @param {Picture} later
 */
export function hasGrown(earlier, later) {
  return later.nodeCount > earlier.nodeCount || later.relationshipCount > earlier.relationshipCount;
}

/**
 * @param {Picture} picture
 */
export function sizeOf({ nodeCount, relationshipCount }) {
  return `${count(nodeCount, "node")}, ${count(relationshipCount, "relationship")}`;
}

/**
 * Calls `look` until `ended` settles, and once more after. A slow look is followed by a longer pause,
 * so that watching takes little from the engine.
 * @param {Promise<unknown> | undefined} ended Absent if it already has.
 * @param {() => Promise<void>} look
 */
export async function watch(ended, look) {
  let hasEnded = !ended;
  const settled = Promise.allSettled([ended]).then(() => (hasEnded = true));
  while (!hasEnded) {
    const start = performance.now();
    await look();
    const rest = Math.max(LEAST_PAUSE, 3 * (performance.now() - start));
    await Promise.race([settled, pause(rest)]);
  }
  await look();
}
