// History: the submissions that the server remembers, newest first.

import { request } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { link } from "../links.js";
import { badge, heading, reportIn } from "../parts/messages.js";
import { table } from "../parts/table.js";
import { tally, timeTaken } from "../run/outcome.js";
import { clip, moment } from "../text.js";
import { patiently, pause } from "../waiting.js";

/** @import { Summary } from "../api.js" */
/** @import { View } from "./index.js" */

const PAGE = 25;
const REFRESH = 2000;
const COLUMNS = ["Status", "Expression", "Parser", "Tasks", "Started", "Took"];

/** @type {View["show"]} */
export async function show(main, { search, signal }) {
  const before = search.get("before");
  const card = h("section", { class: "card history" });
  const errors = h("div", { class: "stack" });
  let shown = "";

  async function refresh() {
    /** @type {{submissions: Summary[], next: string | null}} */
    const { submissions, next } = await request("/v1/submissions", {
      search: { limit: PAGE, before },
      signal,
    });
    const showing = submissions.map((it) => it.id + it.status + tally(it)).join() + next;
    if (showing === shown) return;
    shown = showing;
    const list =
      submissions.length > 0
        ? table("Submissions", COLUMNS, submissions.map(row))
        : h(
            "p",
            { class: "empty" },
            "Nothing here yet. ",
            h("a", { href: link("run") }, "Run an expression"),
            ".",
          );
    const pages = [
      before && h("a", { id: "newest", class: "button", href: link("history") }, "Newest"),
      next &&
        h("a", { id: "older", class: "button", href: link("history", { before: next }) }, "Older"),
    ];
    keepingFocus(() => fill(card, list, (before || next) && h("footer", {}, pages)));
  }

  async function keepFresh() {
    while (!signal.aborted) {
      await pause(REFRESH);
      await patiently(errors, refresh);
    }
  }

  main.append(
    heading(
      "History",
      "Every submission, with its own graph and tasks. Open one to look into it or replay it.",
    ),
    errors,
    card,
  );
  await refresh();
  keepFresh().catch(reportIn(errors));
}

/** @param {Summary} summary */
function row(summary) {
  const { id, status, expression, parser, startedAt } = summary;
  /** @param {string} text */
  const aside = (text) => h("span", { class: "muted nowrap" }, text);
  return [
    badge(status),
    h(
      "a",
      { id: `submission-${id}`, class: "value", href: link(`run/${id}`) },
      clip(expression.slice(0, 999).replace(/\s+/g, " "), 120) || id,
    ),
    aside(parser),
    h("span", { class: "nowrap" }, tally(summary)),
    aside(moment(startedAt)),
    aside(timeTaken(summary)),
  ];
}
