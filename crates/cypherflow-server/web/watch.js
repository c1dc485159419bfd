// Follows a live submission.

import { Unavailable, call } from "./api.js";
import { pause } from "./waiting.js";

/** @import { Properties, Value } from "./values.js" */

/**
 * @typedef {object} Update
 * @property {string} submission The latest submission that built its whole graph.
 * @property {"Succeeded" | "Failed" | "Cancelled"} status
 * @property {string[]} columns
 * @property {Value[][]} rows The whole answer as it now stands.
 * @property {[number, Value[]][]} removed Rows by their old places.
 * @property {[number, Value[]][]} added Rows by their new places.
 * @property {Record<string, number>} counts
 * @property {string[]} errors
 *
 * @typedef {object} Watcher
 * @property {(update: Update) => void} update
 * @property {() => void} [lost] The server is away. The next update means that it is back.
 * @property {string} [parser]
 * @property {Properties} [params]
 * @property {AbortSignal} [signal]
 */

const RETRY = 1000;

/**
 * Passes on each update of a live submission, and starts it anew whenever the connection is lost.
 * It rejects if the server refuses the submission, or once `signal` is aborted.
 *
 * A browser has only six connections to a server, so a page that is out of sight gives its own up.
 * @param {string} expression
 * @param {Watcher} watcher
 * @returns {Promise<never>}
 */
export async function watch(expression, { update, lost, signal, ...options }) {
  for (;;) {
    while (document.hidden && !signal?.aborted) await pause(RETRY / 4);
    const attempt = new AbortController();
    const either = AbortSignal.any([attempt.signal, ...(signal ? [signal] : [])]);
    document.addEventListener("visibilitychange", () => attempt.abort(), { signal: either });
    try {
      const body = { expression, ...options };
      await follow(await call("/v1/watch", { body, signal: either }), update);
    } catch (error) {
      signal?.throwIfAborted();
      if (attempt.signal.aborted) continue;
      if (!(error instanceof Unavailable)) throw error;
    } finally {
      attempt.abort();
    }
    lost?.();
    await pause(RETRY);
  }
}

/**
 * @param {Response} response
 * @param {Watcher["update"]} update
 */
async function follow(response, update) {
  /** @type {Value[][]} */
  let rows = [];
  for await (const { event, data } of events(response)) {
    if (event === "refused") throw new Error(JSON.parse(data).error);
    if (event !== "update") continue;
    const change = JSON.parse(data);
    rows = applied(rows, change);
    update({ ...change, rows });
  }
}

/**
 * @param {Value[][]} rows
 * @param {Pick<Update, "removed" | "added">} change
 */
function applied(rows, { removed, added }) {
  const [gone, come] = [new Map(removed), new Map(added)];
  const kept = rows.filter((_, place) => !gone.has(place));
  let next = 0;
  return Array.from(
    { length: kept.length + come.size },
    (_, place) => come.get(place) ?? kept[next++],
  );
}

/**
 * The events of a stream from this server, which puts each one's data on one line. `EventSource`
 * cannot send a POST.
 * @param {Response} response
 */
async function* events({ body }) {
  const reader = /** @type {ReadableStream} */ (body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let [event, unfinished] = ["", ""];
  for (;;) {
    const { value, done } = await reader.read().catch((cause) => {
      throw new Unavailable("The connection was lost.", { cause });
    });
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event:")) event = line.slice("event:".length).trim();
      else if (line.startsWith("data:")) yield { event, data: line.slice("data:".length) };
      else if (line === "") event = "";
    }
  }
}
