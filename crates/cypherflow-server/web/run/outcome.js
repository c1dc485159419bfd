// How a submission stands: its status, answer and errors.

import { request, submissionPath } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { provenanceOf } from "../links.js";
import { badge, problem, reportIn } from "../parts/messages.js";
import { rowsTable } from "../parts/rows.js";
import { count, duration, number } from "../text.js";
import { formatPart } from "../values.js";

/** @import { Outcome, Summary } from "../api.js" */
/** @import { NodeRecord } from "../values.js" */

/** A longer answer goes into a table. */
const HEADLINE_LENGTH = 40;
const ERRORS_SHOWN = 2;

/**
 * How many of a submission's tasks computed, were cached or aborted.
 * @param {Summary} summary
 */
export function tally({ counts }) {
  const states = ["Computed", "Cached", "Aborted"].filter((state) => counts[state] > 0);
  return states.map((state) => `${number(counts[state])} ${state.toLowerCase()}`).join(", ");
}

/** @param {Summary} summary */
export function timeTaken({ status, startedAt, finishedAt }) {
  return status === "Running" || !finishedAt ? "" : duration(finishedAt - startedAt);
}

/** @param {string} id */
export function createOutcome(id) {
  const header = h("header", { role: "status" });
  const element = h("section", { class: "card outcome", "aria-label": "Outcome" }, header);
  /** @type {unknown} */
  let shown;

  /**
   * Redraws only when `subject` changes, so that a person's place in the rows is kept.
   * @param {unknown} subject
   * @param {() => void} draw
   */
  function once(subject, draw) {
    if (subject === shown) return;
    shown = subject;
    while (header.nextSibling) header.nextSibling.remove();
    keepingFocus(draw);
  }

  const cancel = () => request(submissionPath(id, "cancel"), { body: {} }).catch(reportIn(header));
  return {
    element,
    /** @param {boolean} isRunning False if it has ended, and is only being played slowly. */
    showPending(isRunning) {
      const note = isRunning ? "" : "The engine has finished. This is what it did, slowed down.";
      const control = isRunning && h("button", { id: "cancel", onclick: cancel }, "Cancel");
      once(isRunning, () =>
        fill(
          header,
          badge(isRunning ? "Running" : "Replaying"),
          h("span", { class: "muted grow" }, note),
          control,
        ),
      );
    },
    /**
     * @param {Outcome} outcome
     * @param {NodeRecord | null} [sink]
     */
    show(outcome, sink) {
      once(sink ?? outcome, () => {
        const { status, errors, notice, columns = [], rows = [] } = outcome;
        const only = rows.length === 1 && columns.length === 1 ? formatPart(rows[0][0]) : "";
        const isHeadline = only !== "" && only.length <= HEADLINE_LENGTH && !rows[0][0]?.$node;
        const isAnswered = status === "Succeeded";
        fill(
          header,
          badge(status),
          isHeadline &&
            (isAnswered || rows[0][0] !== null) &&
            h("span", { class: isAnswered ? "answer" : "answer muted", title: columns[0] }, only),
          h(
            "span",
            { class: "muted grow" },
            [tally(outcome), timeTaken(outcome)].filter(Boolean).join(" · "),
          ),
          isAnswered &&
            sink &&
            h("a", { class: "button", href: provenanceOf(sink) }, "How was this made?"),
        );
        const later = errors.slice(ERRORS_SHOWN);
        const messages = [
          ...errors.slice(0, ERRORS_SHOWN).map(problem),
          later.length > 0 &&
            h(
              "details",
              {},
              h("summary", {}, count(later.length, "more error")),
              h("div", { class: "stack" }, later.map(problem)),
            ),
          notice && h("p", { class: "notice" }, notice),
        ].filter(Boolean);
        if (messages.length > 0) element.append(h("div", { class: "padded stack" }, messages));
        if (!isHeadline && columns.length > 0) element.append(rowsTable({ columns, rows }));
      });
    },
  };
}
