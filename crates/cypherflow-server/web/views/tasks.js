// Tasks: what this service can compute.

import { request } from "../api.js";
import { h } from "../dom.js";
import { definitions } from "../parts/details.js";
import { heading } from "../parts/messages.js";
import { clip } from "../text.js";
import { format } from "../values.js";

/** @import { Child } from "../dom.js" */
/** @import { Value } from "../values.js" */
/** @import { View } from "./index.js" */

/**
 * @typedef {object} Spec
 * @property {string} name
 * @property {string} version
 * @property {string} output
 * @property {string} computedWhen
 * @property {{name: string, path: string, cardinality: string, fireable_when: string | null}[]} inputs
 * @property {Value} config
 * @property {number} priority
 * @property {boolean} volatile
 */

/** @type {View["show"]} */
export async function show(main, { signal }) {
  /** @type {{tasks: Spec[]}} */
  const { tasks } = await request("/v1/tasks", { signal });
  main.append(
    heading("Tasks", "A task produces its output node wherever the patterns of its inputs fit."),
    tasks.length > 0
      ? h("div", { class: "specs" }, tasks.map(card))
      : h("p", { class: "card empty" }, "This service has no tasks."),
  );
}

/** @param {Spec} spec */
function card({ name, version, output, computedWhen, inputs, config, priority, volatile }) {
  /** @type {(pattern: string, prefix: string, condition: string | null) => Child} */
  const described = (pattern, prefix, condition) =>
    h(
      "div",
      {},
      h("code", {}, pattern),
      condition && h("div", { class: "muted" }, `${prefix} `, h("code", {}, condition)),
    );
  /** @type {[string, Child][]} */
  const parts = inputs.map(({ name, path, cardinality, fireable_when }) => [
    cardinality === "one" ? name : `${name} (${cardinality})`,
    described(path, "fires when", fireable_when),
  ]);
  parts.push(["output", described(output, "computed when", computedWhen)]);
  if (config !== null) parts.push(["config", h("code", {}, format(config))]);
  const notes = [
    `version ${clip(version, 16)}`,
    priority !== 0 && `priority ${format(priority)}`,
    volatile && "never cached",
  ];
  const header = h(
    "header",
    {},
    h("h2", { class: "grow" }, name),
    h("span", { class: "muted", title: version }, notes.filter(Boolean).join(" · ")),
  );
  return h(
    "section",
    { class: "card", "aria-label": name },
    header,
    h("div", { class: "padded" }, definitions(parts)),
  );
}
