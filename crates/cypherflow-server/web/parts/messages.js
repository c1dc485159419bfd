// Errors, notices and states.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";

/** @import { Child } from "../dom.js" */

/**
 * An error. The lines after its first are an excerpt, whose caret must keep its column.
 * @param {unknown} error
 */
export function problem(error) {
  const [first, ...excerpt] = String(error instanceof Error ? error.message : error).split("\n");
  const rest = excerpt.length > 0 && h("pre", {}, excerpt.join("\n"));
  return h("div", { class: "problem", role: "alert" }, first, rest);
}

/**
 * A handler that shows an error in `place`, unless the work was only called off.
 * @param {HTMLElement} place
 * @returns {(error: unknown) => void}
 */
export function reportIn(place) {
  return (error) => {
    if (Object(error).name !== "AbortError") fill(place, problem(error));
  };
}

/**
 * A task's state or a submission's status, as an icon and a word.
 * @param {string} state
 * @param {...Child} more
 */
export function badge(state, ...more) {
  return h("span", { class: "badge", "data-state": state }, icon(state), state, ...more);
}

/**
 * @param {string} title
 * @param {string} about
 */
export function heading(title, about) {
  return h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, about));
}
