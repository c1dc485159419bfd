// The rows of a query or a submission. Each node in them links to its provenance.

import { fill, h } from "../dom.js";
import { provenanceOf } from "../links.js";
import { clip, count, number } from "../text.js";
import { format, formatNode, formatPart, pathParts } from "../values.js";
import { createPagedTable } from "./table.js";

/** @import { Rows } from "../api.js" */
/** @import { GraphNode, NodeRecord, Value } from "../values.js" */

/** @typedef {(node: GraphNode) => boolean} NodeTest */

/** How many characters of a value are shown before it is unfolded. */
const FOLD = 400;
/** A longer list or path is text, without links. */
const LINKED_ITEMS = 40;

/**
 * @param {Rows} result
 * @param {NodeTest} [isResult]
 */
export function rowsTable({ columns, rows }, isResult) {
  if (rows.length === 0) return h("p", { class: "empty" }, "No rows.");
  return createPagedTable(count(rows.length, "row"), columns, rows, (row) =>
    row.map((value) => cell(value, isResult)),
  );
}

/**
 * @param {Value} value
 * @param {NodeTest} [isResult]
 */
export function cell(value, isResult = () => true) {
  const content = withLinks(value, isResult) || [folded(formatPart(value))];
  return h("span", { class: value === null ? "value muted" : "value" }, content);
}

/**
 * @param {NodeRecord} node
 * @param {string} [href]
 */
export function resultLink(node, href = provenanceOf(node)) {
  return h(
    "a",
    { class: "value", href, title: "How was this made?" },
    clip(formatNode(node), FOLD),
  );
}

/**
 * @param {Value} value
 * @param {NodeTest} isResult
 * @returns {(Node | string)[] | false} False unless it is a result, or a path or list that holds one.
 */
function withLinks(value, isResult) {
  if (value?.$node) return isResult(value.$node) && [resultLink(value.$node)];
  const items = value?.$path ? pathParts(value.$path) : value;
  if (!Array.isArray(items) || items.length > LINKED_ITEMS) return false;
  const parts = items.map((item) => withLinks(item, isResult));
  if (!parts.some(Boolean)) return false;
  if (value.$path) return parts.flatMap((part, at) => part || [formatPart(items[at])]);
  return [
    "[",
    ...parts.flatMap((part, at) => [at ? ", " : "", ...(part || [format(items[at])])]),
    "]",
  ];
}

/** @param {string} text */
function folded(text) {
  if (text.length <= FOLD) return text;
  const unfold = h(
    "button",
    { class: "chip", onclick: () => fill(shown, text) },
    `Show all ${number(text.length)} characters`,
  );
  /** @type {HTMLElement} */
  const shown = h("span", {}, clip(text, FOLD), unfold);
  return shown;
}
