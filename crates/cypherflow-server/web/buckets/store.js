// The routes of the buckets.

import { Refused, query, searchOf, send, site } from "../api.js";
import { objects, quoted } from "../values.js";

/**
 * @typedef {{name: string, count: number, references?: Record<string, string>}} Bucket
 * @typedef {{text: string, type: string, etag: string}} Entry
 * @typedef {{node: string, expiresAt: number | null, now: number}} Standing
 *   An entry's node and its expiry, by the server's clock.
 */

/**
 * A key goes in the query string, since a browser takes `.` and `..` in a path for steps.
 * @param {string[]} names A bucket, or none.
 * @param {Record<string, string | number | null | undefined>} [search]
 */
async function address(names, search = {}) {
  const dots = names.find((name) => name === "." || name === "..");
  if (dots) throw new Error(`A browser cannot reach a bucket named “${dots}”. Use Query.`);
  const path = [(await site()).service, ...names].map(encodeURIComponent).join("/");
  return `/${path}?${searchOf(search)}`;
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Bucket[]>}
 */
export async function listBuckets(signal) {
  return (await (await send(await address([]), { signal })).json()).buckets;
}

/**
 * @param {string} bucket
 * @param {{prefix: string, after: string, limit: number}} range
 * @param {AbortSignal} signal
 * @returns {Promise<{keys: string[], next: string | null}>}
 */
export async function listKeys(bucket, range, signal) {
  return (await send(await address([bucket], range), { signal })).json();
}

/**
 * @param {string} bucket
 * @param {string} key
 * @param {AbortSignal} signal
 * @returns {Promise<Entry | undefined>}
 */
export async function read(bucket, key, signal) {
  try {
    const response = await send(await address([bucket], { key }), { signal, cache: "no-store" });
    // `response.text()` would drop a byte order mark.
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await response.arrayBuffer());
    const { headers } = response;
    return { text, type: headers.get("content-type") ?? "", etag: headers.get("etag") ?? "" };
  } catch (error) {
    if (error instanceof Refused && error.status === 404) return undefined;
    throw error;
  }
}

/**
 * Replaces the version that has `etag`, or without one creates the entry.
 * @param {string} bucket
 * @param {string} key
 * @param {{text: string, type: string, etag?: string, ttl?: string | number}} entry
 */
export async function write(bucket, key, { text, type, etag, ttl }) {
  await send(await address([bucket], { key, ttl }), {
    method: etag ? "PUT" : "POST",
    headers: { "content-type": type, ...(etag && { "if-match": etag }) },
    body: text,
  });
}

/**
 * @param {string} bucket
 * @param {string} key
 * @param {string} etag
 */
export async function remove(bucket, key, etag) {
  await send(await address([bucket], { key }), { method: "DELETE", headers: { "if-match": etag } });
}

/**
 * Those of the keys that exist.
 * @param {string} bucket
 * @param {string[]} keys
 * @param {AbortSignal} signal
 * @returns {Promise<Map<string, Standing>>}
 */
export async function locate(bucket, keys, signal) {
  const text = `UNWIND $keys AS key MATCH (n:${quoted(bucket)} {key: key})
    RETURN key, toString(id(n)) AS node, n.expiresAt AS expiresAt, timestamp() AS now`;
  const found = objects(await query(text, { params: { keys }, signal }));
  return new Map(found.map(({ key, node, expiresAt, now }) => [key, { node, expiresAt, now }]));
}
