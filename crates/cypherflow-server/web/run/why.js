// Why one task ran or did not: what changed, old beside new, and its log.

import { request, submissionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { definitions } from "../parts/details.js";
import { badge, reportIn } from "../parts/messages.js";
import { table } from "../parts/table.js";
import { count, moment } from "../text.js";

/** @import { Task } from "../api.js" */
/** @import { Child } from "../dom.js" */

/**
 * @typedef {{subject: string, old: {text: string} | null, new: {text: string} | null}} Difference
 *
 * @typedef {object} Explanation
 * @property {Task & {log: string | null}} task
 * @property {string} summary
 * @property {{key: string, version: string, time: number} | null} derivation
 * @property {Difference[]} differences
 * @property {number} omitted How many more differences there are.
 * @property {number | null} after The task in consequence of which it ran.
 * @property {number | null} within The task whose expansion it lies in.
 */

/**
 * A dialog, and a function that opens it on a task.
 * @param {string} submission
 * @param {AbortSignal} signal
 */
export function createWhy(submission, signal) {
  const title = h("h2", { class: "grow" });
  const body = h("div", { class: "padded stack" });
  const close = h("button", { onclick: () => element.close() }, "Close");
  /** @type {HTMLDialogElement} */
  const element = h(
    "dialog",
    { class: "card why", "aria-label": "Why?" },
    h("header", {}, title, close),
    body,
  );
  let latest = 0;

  /** @param {number} task */
  async function open(task) {
    const asked = ++latest;
    fill(title, `Task ${task}`);
    fill(body, h("p", { class: "muted" }, "Looking…"));
    if (!element.open) element.showModal();
    close.focus();
    try {
      const path = submissionPath(submission, "explain");
      const { explanations } = await request(path, { search: { task }, signal });
      if (asked !== latest) return;
      const { name, node, state } = explanations[0].task;
      fill(title, `Task ${task}: ${name} on node ${node} `, badge(state));
      fill(body, sections(explanations[0], open));
    } catch (error) {
      if (asked === latest) reportIn(body)(error);
    }
  }

  return { element, open };
}

/**
 * @param {Explanation} explanation
 * @param {(task: number) => void} open
 */
function sections({ task, summary, derivation, differences, omitted, after, within }, open) {
  /** @param {number} id */
  const other = (id) => h("button", { class: "chip", onclick: () => open(id) }, `Task ${id}`);
  /** @type {[string, Child][]} */
  const facts = [
    ["Aborted", task.state === "Aborted" && task.reason],
    ["Follows from", after !== null && other(after)],
    ["In the expansion of", within !== null && other(within)],
    [
      task.state === "Cached" ? "Cached from" : "Earlier run",
      derivation &&
        `${moment(derivation.time)}, version ${derivation.version}, derivation ${derivation.key}`,
    ],
  ];
  return [
    h("p", { class: "summary" }, `Because ${summary}.`),
    differences.length > 0 && table("Changes", ["What", "Old", "New"], differences.map(row)),
    omitted > 0 && h("p", { class: "muted" }, `And ${count(omitted, "more change")}.`),
    definitions(facts.filter(([, value]) => value)),
    task.log && h("section", {}, h("h3", {}, "Log"), h("pre", { tabindex: 0 }, task.log)),
  ];
}

/**
 * The two sides, each with the words that the other lacks marked.
 * @param {Difference} difference
 */
function row(difference) {
  const [old, now] = [difference.old, difference.new].map(
    (side) => side?.text.match(/[\p{L}\p{M}\p{N}]+|[^]/gu) ?? [],
  );
  const most = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === now[start]) start++;
  while (start + end < most && old.at(-1 - end) === now.at(-1 - end)) end++;
  /** @type {(words: string[], tag: "del" | "ins") => Child} */
  const side = (words, tag) =>
    words.length === 0
      ? h("span", { class: "muted" }, "none")
      : h(
          "span",
          { class: "value" },
          words.slice(0, start).join(""),
          h(tag, {}, words.slice(start, words.length - end).join("")),
          words.slice(words.length - end).join(""),
        );
  return [difference.subject, side(old, "del"), side(now, "ins")];
}
