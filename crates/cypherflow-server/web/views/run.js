// Run: enter an expression, and watch its submission.

import { request, site, submissionPath, submit } from "../api.js";
import { h } from "../dom.js";
import { link } from "../links.js";
import { createEditor } from "../parts/editor.js";
import { badge } from "../parts/messages.js";
import { MEANINGS } from "../run/lifecycle.js";
import { createSlowMotion } from "../run/slow-motion.js";
import { createSubmission } from "../run/submission.js";

/** @import { Outcome } from "../api.js" */
/** @import { View } from "./index.js" */

const CYPHER = /^\s*(MATCH|CREATE|MERGE|UNWIND|WITH|RETURN)\b/i;

/** The latest submission from this page. The history does not keep parameters. */
let submitted = { id: "", params: "", isFresh: false };

/** @type {View["show"]} */
export async function show(main, { id, search, signal }) {
  const { parsers, examples } = await site();
  const slowMotion = createSlowMotion();
  /** @type {Outcome | undefined} */
  const outcome = id ? await request(submissionPath(id), { signal }) : undefined;
  const isOurs = id === submitted.id;

  const editor = createEditor({
    label: "Expression",
    choiceLabel: "Parser",
    choices: parsers,
    entry: {
      text: outcome?.expression ?? search.get("expression") ?? "",
      choice: outcome?.parser ?? search.get("parser") ?? parsers[0],
      params: isOurs && id ? submitted.params : (search.get("params") ?? ""),
    },
    examples: examples.map((text) => ({
      label: text,
      text,
      choice: CYPHER.test(text) ? "cypher" : parsers[0],
    })),
    extra: slowMotion.element,
    async run(entry, params) {
      const { id } = await submit(entry.text, { parser: entry.choice, params, wait: false });
      submitted = { id, params: entry.params, isFresh: true };
      if (!signal.aborted) location.assign(link(`run/${id}`));
    },
  });
  main.append(h("h1", { class: "unseen" }, "Run"), editor);
  if (!outcome) return main.append(welcome());

  const isFresh = isOurs && submitted.isFresh;
  submitted.isFresh = false;
  const around = search.has("around") ? Number(search.get("around")) : undefined;
  main.append(
    await createSubmission(outcome, { around, slowMotion: slowMotion.input, isFresh, signal }),
  );
}

function welcome() {
  const states = Object.entries(MEANINGS).flatMap(([state, meaning]) => {
    const mark = badge(state);
    mark.classList.add("idle");
    return [h("dt", {}, mark), h("dd", { class: "muted" }, meaning)];
  });
  return h(
    "section",
    { class: "card welcome" },
    h("h2", {}, "Ask for a result, and watch it being made"),
    h(
      "p",
      { class: "muted" },
      "An expression becomes a graph, and tasks fill in its nodes. What is already known comes from " +
        "the cache, so try running one twice. Turn on slow motion to follow each task through these states.",
    ),
    h("dl", {}, states),
  );
}
