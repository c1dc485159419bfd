// The server's HTTP API. Values are tagged both ways (see values.js), so none loses precision.

/** @import { Value, Properties, NodeRecord } from "./values.js" */

/**
 * @typedef {{columns: string[], rows: Value[][], plan?: string, stats?: Record<string, number>}} Rows
 *
 * @typedef {object} Summary A submission, without its rows.
 * @property {string} id
 * @property {"Running" | "Succeeded" | "Failed" | "Cancelled"} status
 * @property {Record<string, number>} counts
 * @property {string[]} errors
 * @property {string} [notice]
 * @property {string} expression
 * @property {string} parser
 * @property {number} startedAt
 * @property {number | null} finishedAt
 * @property {number} tasks
 *
 * @typedef {Summary & Rows} Outcome
 *
 * @typedef {object} Task One task of a submission.
 * @property {number} id
 * @property {string} name
 * @property {number} node
 * @property {string} state
 * @property {string[]} transitions
 * @property {string | null} [reason]
 * @property {string | null} [worker] The worker that ran it.
 * @property {NodeRecord} [output]
 *
 * @typedef {{taskId: number, task: string, node: number, state: string, reason: string | null}} Transition
 */

/** The server is away or busy, so the same request may succeed later. */
export class Unavailable extends Error {}

/** The server will not do what was asked. */
export class Refused extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Like `fetch`, but it rejects with the server's message unless the answer is a success.
 * @param {string} address
 * @param {RequestInit} [options]
 */
export async function send(address, options = {}) {
  const response = await fetch(new URL(address, location.origin), options).catch((cause) => {
    if (options.signal?.aborted) throw cause;
    throw new Unavailable("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const { status } = response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.error ?? problem.message ?? `The server answered ${status}.`;
  throw [429, 502, 503, 504].includes(status)
    ? new Unavailable(message)
    : new Refused(message, status);
}

/** @typedef {{search?: Record<string, string | number | null | undefined>, body?: object, signal?: AbortSignal}} Call */

/**
 * Calls a route: a POST if there is a body.
 * @param {string} path
 * @param {Call} [options]
 */
export function call(path, { search = {}, body, signal } = {}) {
  const headers = { "content-type": "application/json" };
  const post = body && { method: "POST", headers, body: JSON.stringify(body) };
  return send(`${path}?${searchOf({ ...search, typed: "true" })}`, { signal, ...post });
}

/**
 * Calls a route, and reads its JSON. It rejects with the server's message.
 * @param {string} path
 * @param {Call} [options]
 * @returns {Promise<any>}
 */
export async function request(path, options) {
  return (await call(path, options)).json();
}

/**
 * A query string of the fields that have a value.
 * @param {Record<string, string | number | null | undefined>} fields
 */
export function searchOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => value != null && value !== "");
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
}

/**
 * Submits an expression and, unless `wait` is false, waits for its outcome, which may be Failed.
 * @param {string} expression
 * @param {{parser?: string, params?: Properties, wait?: boolean}} [options]
 * @returns {Promise<Outcome>}
 */
export function submit(expression, options = {}) {
  return request("/v1/submissions", { body: { expression, ...options } });
}

/**
 * Runs plain Cypher, on Experience unless `graph` is "submissions".
 * @param {string} text
 * @param {{graph?: string, params?: Properties, signal?: AbortSignal}} [options]
 * @returns {Promise<Rows>}
 */
export function query(text, { signal, ...options } = {}) {
  return request("/v1/query", { body: { query: text, ...options }, signal });
}

/**
 * The path of a submission, or of one of its parts.
 * @param {string} id
 * @param {string} [part]
 */
export function submissionPath(id, part) {
  return `/v1/submissions/${encodeURIComponent(id)}${part ? `/${part}` : ""}`;
}

/**
 * Passes on each transition of a submission, from the first, and resolves after the last.
 * @param {string} id
 * @param {{transition: (event: Transition) => void, restart: () => void, signal: AbortSignal}} listener
 *   `restart` means that the server has resumed the submission, and its transitions begin again.
 * @returns {Promise<void>}
 */
export function follow(id, { transition, restart, signal }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const source = new EventSource(submissionPath(id, "events"));
    source.addEventListener("message", (event) => transition(JSON.parse(event.data)));
    source.addEventListener("restart", restart);
    source.addEventListener("end", () => {
      source.close();
      resolve();
    });
    // After any other error the browser reconnects, and the server goes on from the last event.
    source.addEventListener("error", () => {
      if (source.readyState === EventSource.CLOSED) reject(new Error("The events cannot be read."));
    });
    signal.addEventListener("abort", () => {
      source.close();
      reject(signal.reason);
    });
  });
}

/** @type {Promise<{service: string, cluster: string | null, parsers: string[], examples: string[], pages: {title: string, path: string}[]}> | undefined} */
let described;

/** The service's name, cluster, parsers (the default first), examples and pages. */
export function site() {
  described ??= request("/v1/site");
  return described;
}
