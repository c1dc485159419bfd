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
  /** @param {GraphNode} record */
  const shapeOf = (record) => ({
    element: h("button", { class: "node" }, recordCard(record)),
    size: RECORD_SIZE,
    details: () => ({
      title: labelsOf(record) || "Node",
      body: nodeDetails({ record, isResult: isResult(record) }),
    }),
  });
  return elementsGraph("The rows as a graph", [...nodes.values()], [...relationships.values()], {
    shapeOf,
    signal,
  });
}

/**
 * Draws as many of the first nodes and relationships as can be read, and says if that is not all.
 * @param {string} label
 * @param {GraphNode[]} nodes
 * @param {Relationship[]} relationships
 * @param {object} options
 * @param {(node: GraphNode) => Shape} options.shapeOf
 * @param {(relationship: Relationship) => string} [options.labelOf]
 * @param {AbortSignal} options.signal
 */
export async function elementsGraph(
  label,
  nodes,
  relationships,
  { shapeOf, labelOf = ({ type }) => type, signal },
) {
  const shapes = new Map(nodes.slice(0, MOST_NODES).map((node) => [node.id, shapeOf(node)]));
  const edges = relationships
    .flatMap((relationship) => {
      const [from, to] = [shapes.get(relationship.start), shapes.get(relationship.end)];
      return from && to ? [{ from, to, label: labelOf(relationship) }] : [];
    })
    .slice(0, MOST_RELATIONSHIPS);
  const graph = createGraph(label);
  await graph.draw([...shapes.values()], edges, { signal });

  const isWhole = shapes.size === nodes.length && edges.length === relationships.length;
  const note = `Showing ${shapes.size} of ${count(nodes.length, "node")} and ${edges.length} of ${count(relationships.length, "relationship")}.`;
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
