// Addresses within the main page.

import { searchOf } from "./api.js";

/** @import { NodeRecord } from "./values.js" */

/** The Submissions graph lists these on its nodes, but they are no part of a result. */
const ENGINES_OWN = ["graphId", "taskId", "derivation"];

/**
 * The address of a view, such as `link("query", {q: "RETURN 1"})`.
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} [fields]
 */
export function link(path, fields = {}) {
  const search = searchOf(fields);
  return `/#/${path}${search && `?${search}`}`;
}

/**
 * Goes to an address, and shows it afresh even if it is the present one.
 * @param {string} address
 */
export function go(address) {
  const isHere = new URL(address, location.href).href === location.href;
  if (!isHere) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * The address of a result's provenance. Results are told apart by content, so a node of either graph
 * will do.
 * @param {NodeRecord} node
 */
export function provenanceOf({ labels, properties }) {
  const own = Object.entries(properties).filter(([key]) => !ENGINES_OWN.includes(key));
  return link("provenance", {
    of: JSON.stringify({ labels, properties: Object.fromEntries(own) }),
  });
}
