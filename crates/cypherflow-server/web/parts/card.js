// A node as it appears in a graph.

import { h } from "../dom.js";
import { clip } from "../text.js";
import { caption } from "../values.js";

/** @import { NodeRecord } from "../values.js" */

/** @type {[number, number]} */
export const RECORD_SIZE = [128, 56];

/** @param {NodeRecord} record */
export function labelsOf({ labels }) {
  return labels.map((label) => `:${label}`).join("");
}

/**
 * A node's value, in smaller type if it is long.
 * @param {NodeRecord} [record] Absent while the value is not known.
 */
export function captionLine(record) {
  const text = !record
    ? "?"
    : Object.keys(record.properties).length > 0
      ? clip(caption(record), 80)
      : "no value";
  const isFaint = !record || Object.keys(record.properties).length === 0;
  return h(
    "span",
    { class: `caption${text.length > 7 ? " long" : ""}${isFaint ? " muted" : ""}`, title: text },
    text,
  );
}

/**
 * @param {NodeRecord} record
 * @param {string} [note]
 */
export function recordCard(record, note) {
  const top = h(
    "span",
    { class: "overline" },
    h("span", {}, labelsOf(record)),
    note && h("span", {}, note),
  );
  return [top, captionLine(record)];
}
