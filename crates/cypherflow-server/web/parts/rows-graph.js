// The nodes and relationships in a query's rows, as a graph.

import { h } from "../dom.js";
import { count } from "../text.js";
import { RECORD_SIZE, labelsOf, recordCard } from "./card.js";
import { nodeDetails } from "./details.js";
import { createGraph } from "./graph.js";

/** @import { Shape } from "./graph.js" */
/** @import { GraphNode, Relationship, Value } from "../values.js" */

const MOST_NODES = 120;
const MOST_RELATIONSHIPS = 240;

/**
 * @param {Value[][]} rows
 * @param {(node: GraphNode) => boolean} isResult
 * @param {AbortSignal} signal
 */
export async function rowsGraph(rows, isResult, signal) {
  const { nodes, relationships } = elementsOf(rows);
  if (nodes.size === 0) {
    return h(
      "p",
      { class: "empty" },
      "There are no nodes in these rows. Return nodes or paths to see a graph.",
    );
  }
  /** @type {Map<string, Shape>} */
  const shapes = new Map();
  for (const record of [...nodes.values()].slice(0, MOST_NODES)) {
    const details = () => ({
      title: labelsOf(record) || "Node",
      body: nodeDetails({ record, isResult: isResult(record) }),
    });
    shapes.set(record.id, {
      element: h("button", { class: "node" }, recordCard(record)),
      size: RECORD_SIZE,
      details,
    });
  }
  const edges = [...relationships.values()]
    .flatMap(({ start, end, type }) => {
      const [from, to] = [shapes.get(start), shapes.get(end)];
      return from && to ? [{ from, to, label: type }] : [];
    })
    .slice(0, MOST_RELATIONSHIPS);
  const graph = createGraph("The rows as a graph");
  await graph.draw([...shapes.values()], edges, { signal });

  const isWhole = shapes.size === nodes.size && edges.length === relationships.size;
  const note = `Showing ${shapes.size} of ${count(nodes.size, "node")} and ${edges.length} of ${count(relationships.size, "relationship")}.`;
  return h("div", {}, !isWhole && h("p", { class: "muted padded partial" }, note), graph.element);
}

/** @param {Value[][]} rows */
function elementsOf(rows) {
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  /** @type {Map<string, Relationship>} */
  const relationships = new Map();
  /** @param {Value} value */
  const visit = (value) => {
    if (value === null || typeof value !== "object") return;
    if (value.$node) nodes.set(value.$node.id, value.$node);
    else if (value.$relationship) relationships.set(value.$relationship.id, value.$relationship);
    else Object.values(value.$map ?? value).forEach(visit);
  };
  rows.forEach(visit);
  return { nodes, relationships };
}
