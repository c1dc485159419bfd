// The keys that an entry refers to, as links.

import { h } from "../dom.js";
import { link } from "../links.js";
import { definitions } from "../parts/details.js";
import { number } from "../text.js";
import { parseParams } from "../values.js";
import { locate } from "./store.js";

/** @import { Value } from "../values.js" */

/** How many links one field shows. */
const MOST = 50;

/**
 * @param {string} json
 * @param {Record<string, string>} declared The bucket that each field refers to.
 * @param {AbortSignal} signal
 */
export async function referenceList(json, declared, signal) {
  if (!json.trimStart().startsWith("{")) return false;
  const document = parseParams(json);
  const fields = Object.entries(declared).map(async ([field, bucket]) => {
    const all = [...new Set(keysAt(document, field))];
    const keys = all.slice(0, MOST);
    const present = await locate(bucket, keys, signal);
    const links = keys.map((key) =>
      h(
        "span",
        {},
        h("a", { class: "value", href: link("buckets", { bucket, key }) }, `${bucket}/${key}`),
        !present.has(key) && h("span", { class: "muted" }, " (absent)"),
      ),
    );
    const more = all.length > MOST && `and ${number(all.length - MOST)} more`;
    /** @type {[string, Node][]} */
    const line = [[field, h("div", { class: "row" }, links, more)]];
    return all.length > 0 ? line : [];
  });
  const lines = (await Promise.all(fields)).flat();
  if (lines.length === 0) return false;
  return h("div", { class: "stack references" }, h("h3", {}, "Refers to"), definitions(lines));
}

/**
 * @param {Value} document
 * @param {string} field Such as `items[].stock`.
 * @returns {string[]}
 */
function keysAt(document, field) {
  let values = [document];
  for (const [step] of field.matchAll(/\[\]|[^.[]+/g)) {
    values = values.flatMap((value) => {
      if (step === "[]") return Array.isArray(value) ? value : [];
      return [(value?.$map ?? value)?.[step]];
    });
  }
  const keys = values.map((value) => value?.$int ?? value);
  return keys.filter((key) => typeof key === "string" || Number.isInteger(key)).map(String);
}
