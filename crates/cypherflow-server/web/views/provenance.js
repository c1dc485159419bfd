// Provenance: the derivations that produced a result, and theirs in turn.

import { query, request } from "../api.js";
import { fill, h } from "../dom.js";
import { link } from "../links.js";
import { RECORD_SIZE, recordCard } from "../parts/card.js";
import { definitions } from "../parts/details.js";
import { createGraph } from "../parts/graph.js";
import { heading, reportIn } from "../parts/messages.js";
import { resultLink } from "../parts/rows.js";
import { createPager, table } from "../parts/table.js";
import { clip, count, duration, moment, number } from "../text.js";
import { formatNode, formatProperties } from "../values.js";

/** @import { Edge, Shape } from "../parts/graph.js" */
/** @import { GraphNode, Properties } from "../values.js" */
/** @import { View } from "./index.js" */

/**
 * @typedef {GraphNode & {derivations: number, omitted: number}} Result
 *   `omitted` counts its derivations that are not in the walk.
 *
 * @typedef {object} Derivation
 * @property {string} key
 * @property {string} task
 * @property {string} version
 * @property {number} time
 * @property {number} cost
 * @property {string} output
 * @property {{type: string, start: string, end: string, properties: Properties}[]} read
 * @property {number} omitted How many more relationships it read.
 *
 * @typedef {{results: Result[], derivations: Derivation[]}} Walk The first result is its start.
 */

/** How many derivations the server walks at a time. */
const PAGE = 5;
const ABOUT =
  "How a result was made. Each derivation is one computation; choose any input to walk on from there.";

/** @type {View["show"]} */
export async function show(main, { id, search, signal }) {
  main.append(heading("Provenance", ABOUT));
  const like = search.get("of");
  if (!id && !like) return main.append(await latestResults(signal));

  const graph = createGraph("The result's derivations");
  const title = h("h2", { class: "value grow" });
  const around = h("a", { class: "button" }, "Neighbourhood");
  const total = h("h2");
  const list = h("div", { class: "derivations" });
  const pager = createPager(PAGE, (offset) => turn(offset).catch(reportIn(list)));

  /** @param {number} offset */
  async function turn(offset) {
    const start = id ? { node: id } : { record: JSON.parse(String(like)) };
    /** @type {Walk} */
    const walk = await request("/v1/provenance", {
      body: { ...start, offset },
      signal,
    });
    const [root] = walk.results;
    const { shapes, edges } = shapesOf(walk);
    await graph.draw(shapes, edges, { signal });
    id = root.id;
    history.replaceState(null, "", link(`provenance/${id}`, { offset: offset || null }));
    around.href = link("neighbourhood", { node: id });
    title.textContent = clip(formatNode(root), 300);
    total.textContent = count(root.derivations, "derivation");
    const own = walk.derivations.filter(({ output }) => output === root.id);
    const rows = own.map((it) => [
      h("strong", {}, it.task),
      inputsOf(it, walk),
      clip(it.version, 12),
      moment(it.time),
      costOf(it),
    ]);
    const none = h(
      "p",
      { class: "empty" },
      "No task produced this node: it is a fact, or was written in a submission.",
    );
    fill(
      list,
      root.derivations > 0
        ? table("Derivations", ["Task", "Read", "Version", "When", "Took"], rows)
        : none,
    );
    pager.show(offset, root.derivations);
  }

  await turn(Number(search.get("offset")));
  main.append(
    h("section", { class: "card" }, h("header", {}, title, around), graph.element),
    h("section", { class: "card" }, h("header", {}, total), list, pager.element),
  );
}

/** @param {Derivation} derivation */
const costOf = ({ cost }) => duration(cost * 1000);

/** @param {GraphNode} result */
const addressOf = ({ id }) => link(`provenance/${id}`);

/**
 * Each result is drawn once, so a cycle ends. Each derivation has a shape of its own, so the inputs
 * of two are never paired.
 * @param {Walk} walk
 */
function shapesOf(walk) {
  /** @type {Map<string, Shape>} */
  const results = new Map(
    walk.results.map((result, at) => {
      const card = recordCard(
        result,
        result.omitted > 0 ? `+${number(result.omitted)}` : undefined,
      );
      const title = result.omitted > 0 && count(result.omitted, "more derivation");
      const element = h(
        "a",
        {
          class: at === 0 ? "node root" : "node",
          href: addressOf(result),
          title,
          draggable: "false",
        },
        card,
      );
      return [result.id, { element, size: RECORD_SIZE }];
    }),
  );
  const shapes = [...results.values()];
  /** @type {Edge[]} */
  const edges = [];
  /** @param {string} id */
  const result = (id) => /** @type {Shape} */ (results.get(id));

  // A task that only completes a written node is drawn just for the result that was asked about.
  for (const derivation of walk.derivations.filter(
    (it) => it.read.length > 0 || it.output === walk.results[0].id,
  )) {
    const { task, version, key, time, output, read } = derivation;
    const facts = () =>
      definitions([
        ["Version", version],
        ["When", moment(time)],
        ["Took", costOf(derivation)],
        ["Key", h("code", {}, key)],
      ]);
    /** @type {Shape} */
    const step = {
      element: h("button", { class: "node derivation" }, h("span", {}, task)),
      size: [Math.min(180, 32 + 7 * task.length), 34],
      details: () => ({ title: task, body: [facts(), inputsOf(derivation, walk)] }),
    };
    shapes.push(step);
    edges.push({ from: step, to: result(output), label: "" });
    for (const { start, end, type } of read) {
      const to = end === output ? step : result(end);
      edges.push({ from: start === output && to !== step ? step : result(start), to, label: type });
    }
  }
  return { shapes, edges };
}

/**
 * @param {Derivation} derivation
 * @param {Walk} walk
 */
function inputsOf({ key, output, read, omitted }, { results }) {
  if (read.length === 0) return h("span", { class: "muted" }, "only what was written on the node");
  const lines = read.map(({ type, start, end, properties }) => {
    const input = /** @type {Result} */ (
      results.find(({ id }) => id === (start === output ? end : start))
    );
    const role =
      Object.keys(properties).length > 0
        ? `${type} ${clip(formatProperties(properties), 80)}`
        : type;
    return h(
      "div",
      {},
      h("code", { class: "muted" }, `${role} `),
      resultLink(input, addressOf(input)),
    );
  });
  const all = link("query", {
    q: "MATCH path = ()-[r]->() WHERE r.derivation = $key RETURN path",
    params: JSON.stringify({ key }),
  });
  return h("div", {}, lines, omitted > 0 && h("a", { href: all }, `and ${number(omitted)} more`));
}

/** @param {AbortSignal} signal */
async function latestResults(signal) {
  const text =
    "CALL cypherflow.derivations() YIELD output, task, time RETURN output, task, time ORDER BY time DESC, id(output) DESC LIMIT 15";
  const { rows } = await query(text, { signal });
  const cells = rows.map(([{ $node }, task, time]) => [
    resultLink($node, addressOf($node)),
    task,
    moment(time),
  ]);
  const body =
    rows.length > 0
      ? table("The latest results", ["Result", "Task", "When"], cells)
      : h(
          "p",
          { class: "empty" },
          "Nothing has been computed yet. ",
          h("a", { href: link("run") }, "Run an expression"),
          ".",
        );
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, "The latest results")), body);
}
