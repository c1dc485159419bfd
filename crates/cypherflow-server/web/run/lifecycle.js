// The states of a task, and the legend that counts them.

import { fill, h } from "../dom.js";
import { badge } from "../parts/messages.js";
import { number } from "../text.js";

/** @import { Task } from "../api.js" */

/** @type {Record<string, string>} What each state means, in the order of the lifecycle. */
export const MEANINGS = {
  Instantiated: "the node has the task's labels, and is not computed yet",
  Eligible: "the task's input patterns match",
  Fireable: "the inputs are ready, and the conditions hold",
  Computing: "the result is not in the cache, so the task runs",
  Computed: "the result is new, and is kept for next time",
  Cached: "the result was already known, so nothing ran",
  Aborted: "the task failed, or was cancelled",
  NotEligible: "the task does not fit, or what it reads has failed",
};

export const STATES = Object.keys(MEANINGS);
const FIRST_FINAL = STATES.indexOf("Computed");

/** @param {string} state */
export function isFinal(state) {
  return STATES.indexOf(state) >= FIRST_FINAL;
}

/**
 * The task that speaks for a node: the one that has got furthest, preferring any that may yet
 * produce it, and then the first.
 * @param {Task[]} tasks
 * @returns {Task | undefined}
 */
export function leading(tasks) {
  /** @param {Task} task */
  const rank = (task) =>
    task.transitions.length + (task.state === "NotEligible" ? 0 : STATES.length);
  return tasks.toSorted((a, b) => rank(b) - rank(a))[0];
}

export function createLegend() {
  const element = h("ul", { class: "legend", "aria-label": "Tasks in each state" });
  /** @param {Record<string, number>} counts */
  const show = (counts) => {
    const items = STATES.map((state, at) => {
      const mark = badge(state, " ", h("b", {}, number(counts[state] ?? 0)));
      mark.classList.toggle("idle", !counts[state]);
      return h(
        "li",
        { class: at > 0 && at <= FIRST_FINAL && "next", title: MEANINGS[state] },
        mark,
      );
    });
    fill(element, items);
  };
  show({});
  return { element, show };
}
