// Query: plain Cypher on either graph, as a table or a graph.

import { query } from "../api.js";
import { fill, h } from "../dom.js";
import { link } from "../links.js";
import { createEditor } from "../parts/editor.js";
import { badge, heading, reportIn } from "../parts/messages.js";
import { rowsGraph } from "../parts/rows-graph.js";
import { rowsTable } from "../parts/rows.js";
import { count, duration, number } from "../text.js";

/** @import { Rows } from "../api.js" */
/** @import { Entry } from "../parts/editor.js" */
/** @import { GraphNode } from "../values.js" */
/** @import { View } from "./index.js" */

/** @typedef {{entry: Entry, result: Rows, took: number}} Answer */

const EXAMPLES = [
  {
    label: "What is connected",
    choice: "experience",
    text: "MATCH path = ()-->() RETURN path LIMIT 25",
  },
  {
    label: "Nodes by label",
    choice: "experience",
    text: "MATCH (n) RETURN labels(n) AS labels, count(*) AS nodes ORDER BY nodes DESC",
  },
  {
    label: "Work by task",
    choice: "experience",
    text: "CALL cypherflow.derivations() YIELD task, cost\nRETURN task, count(*) AS derivations, sum(cost) AS seconds ORDER BY derivations DESC",
  },
  {
    label: "Latest submissions",
    choice: "submissions",
    text: "MATCH (s:Submission) RETURN s.expression, s.status, s.errors ORDER BY s.id DESC LIMIT 25",
  },
];

/** @type {Answer | undefined} Kept, so that coming back shows it without running it again. */
let latest;

/**
 * A link only fills the form in. It never runs, since Cypher can write and anyone can make a link.
 * @type {View["show"]}
 */
export async function show(main, { search, signal }) {
  const entry = {
    text: search.get("q") ?? "",
    choice: search.get("graph") ?? "experience",
    params: search.get("params") ?? "",
  };
  let form = search.get("as") === "graph" ? "Graph" : "Table";
  let running = new AbortController();
  const place = h("div", { class: "stack" });

  /** @param {Entry} entry */
  const address = ({ text, choice, params }) =>
    link("query", { q: text, graph: choice, params, as: form.toLowerCase() });

  /** @param {Answer} answer */
  async function present({ entry, result, took }) {
    const body = h("div");
    const draw = async () => {
      const wanted = form;
      history.replaceState(null, "", address(entry));
      for (const button of buttons) button.ariaPressed = String(button.textContent === form);
      /** @param {GraphNode} node */
      const isResult = ({ labels }) =>
        entry.choice === "experience" || !["Submission", "Task"].includes(labels[0]);
      const content =
        form === "Graph"
          ? await rowsGraph(result.rows, isResult, signal)
          : rowsTable(result, isResult);
      if (form === wanted) fill(body, content);
    };
    const buttons = ["Table", "Graph"].map((name) => {
      const onclick = () => {
        form = name;
        draw().catch(reportIn(body));
      };
      return h("button", { onclick }, name);
    });
    const changes = Object.entries(result.stats ?? {}).filter(([, amount]) => amount > 0);
    const facts = [
      duration(took),
      ...changes.map(([name, amount]) => `${number(amount)} ${words(name)}`),
    ];
    const header = h(
      "header",
      {},
      h("h2", {}, count(result.rows.length, "row")),
      h("span", { class: "muted grow", role: "status" }, facts.join(" · ")),
      buttons,
    );
    await draw().catch(reportIn(body));
    const plan =
      result.plan && h("pre", { class: "card padded", "aria-label": "Plan" }, result.plan);
    fill(place, plan, h("section", { class: "card", "aria-label": "Result" }, header, body));
  }

  const editor = createEditor({
    label: "Cypher",
    choiceLabel: "Graph",
    choices: ["experience", "submissions"],
    entry,
    examples: EXAMPLES,
    async run(entry, params) {
      running.abort();
      const mine = (running = new AbortController());
      history.pushState(null, "", address(entry));
      const stop = h("button", { onclick: () => mine.abort() }, "Stop");
      fill(
        place,
        h(
          "div",
          { class: "card padded row" },
          badge("Running"),
          h("span", { class: "grow" }),
          stop,
        ),
      );
      const start = performance.now();
      try {
        const result = await query(entry.text, {
          graph: entry.choice,
          params,
          signal: AbortSignal.any([signal, mine.signal]),
        });
        latest = { entry, result, took: performance.now() - start };
      } catch (error) {
        if (running === mine) fill(place);
        throw error;
      }
      await present(latest);
    },
  });
  main.append(
    heading(
      "Query",
      "Plain Cypher, which never computes. Experience holds results and facts; Submissions holds each run.",
    ),
    editor,
    place,
  );
  if (latest && address(latest.entry) === address(entry)) await present(latest);
}

/** @param {string} name In camel or snake case. */
function words(name) {
  return name.replace(/_|(?=[A-Z])/g, " ").toLowerCase();
}
