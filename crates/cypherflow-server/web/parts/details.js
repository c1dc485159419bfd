// The panel about one node. To add a section, add a function to SECTIONS.

import { h } from "../dom.js";
import { provenanceOf } from "../links.js";
import { badge } from "./messages.js";
import { cell } from "./rows.js";

/** @import { Task } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { NodeRecord } from "../values.js" */

/**
 * @typedef {object} Subject
 * @property {NodeRecord} [record] Absent until the node is settled.
 * @property {boolean} isResult Whether Experience may hold it.
 * @property {Task[]} [tasks] Its tasks, if it is a node of a submission.
 */

/** @type {((subject: Subject) => Child)[]} */
const SECTIONS = [propertiesSection, provenanceSection, tasksSection];

/** @param {Subject} subject */
export function nodeDetails(subject) {
  return SECTIONS.map((section) => section(subject));
}

/**
 * Names and what they stand for.
 * @param {[string, Child][]} pairs
 */
export function definitions(pairs) {
  return h(
    "dl",
    {},
    pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {Subject} subject */
function propertiesSection({ record }) {
  const pairs = Object.entries(record?.properties ?? {});
  if (pairs.length > 0) return definitions(pairs.map(([key, value]) => [key, cell(value)]));
  return h(
    "p",
    { class: "muted" },
    record ? "No properties." : "Its properties appear when its task has ended.",
  );
}

/** @param {Subject} subject */
function provenanceSection({ record, isResult }) {
  return (
    record &&
    isResult &&
    h("a", { id: "made", class: "button", href: provenanceOf(record) }, "How was this made?")
  );
}

/** @param {Subject} subject */
function tasksSection({ tasks = [] }) {
  const items = tasks.map(({ name, state, transitions, reason, worker }) =>
    h(
      "li",
      {},
      h("div", { class: "row" }, h("strong", { class: "grow" }, name), badge(state)),
      h("p", { class: "muted" }, reason ?? transitions.join(" → ")),
      worker && h("p", { class: "muted" }, `Ran on ${worker}`),
    ),
  );
  return items.length > 0 && h("ul", { class: "list", "aria-label": "Its tasks" }, items);
}
