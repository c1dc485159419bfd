// Neighbourhood: what lies within a few steps of a vertex, a bucket's entry or any other node.

import { query, request } from "../api.js";
import { locate } from "../buckets/store.js";
import { h } from "../dom.js";
import { go, link } from "../links.js";
import { captionLine, labelsOf, recordCard } from "../parts/card.js";
import { heading, problem } from "../parts/messages.js";
import { elementsGraph } from "../parts/rows-graph.js";
import { createPagedTable, tableOr } from "../parts/table.js";
import { clip, count, number } from "../text.js";
import { caption, formatNode, plain } from "../values.js";

/** @import { Shape } from "../parts/graph.js" */
/** @import { GraphNode, Relationship } from "../values.js" */
/** @import { View } from "./index.js" */

/**
 * @typedef {{bucket: string, key: string, node: string, step: string, top_k: string}} Question
 *   The centre is a bucket's entry if there is a key, and otherwise the node with that id.
 * @typedef {{nodes: GraphNode[], relationships: Relationship[], degrees: Record<string, {in: number, out: number}>}} Neighbourhood
 */

const ABOUT =
  "What lies around a node, along its heaviest relationships. Choose any node to put it in the centre.";
const SUGGESTIONS = "MATCH (n) WHERE EXISTS { (n)-->() } RETURN n LIMIT 12";

/** @type {View["show"]} */
export async function show(main, { search, signal }) {
  /** @type {Question} */
  const question = {
    bucket: search.get("bucket") ?? "Vertex",
    key: search.get("key") ?? "",
    node: search.get("node") ?? "",
    step: search.get("step") ?? "2",
    top_k: search.get("top_k") ?? "8",
  };
  const hasCentre = question.key || question.node;
  const shown = await (hasCentre ? around : suggestions)(question, signal).catch((error) => [
    problem(error),
  ]);
  main.append(heading("Neighbourhood", ABOUT), form(question), ...shown);
}

/** @param {Question} question */
function form(question) {
  /** @type {(name: keyof Question, label: string, more?: object) => HTMLElement} */
  const field = (name, label, more) =>
    h("label", {}, label, h("input", { id: name, name, value: question[name], ...more }));
  const whole = { type: "number", min: 0, required: true };
  const element = h(
    "form",
    { class: "card padded row centre" },
    field("bucket", "Bucket", { required: true }),
    field("key", "Key"),
    field("node", "or node id", { inputmode: "numeric" }),
    h("span", { class: "grow" }),
    field("step", "Steps", whole),
    field("top_k", "Heaviest", { ...whole, title: "How many to follow from each node; 0 is all" }),
    h("button", { id: "look", class: "primary" }, "Look"),
  );
  element.addEventListener("input", ({ target }) => {
    const { key, node, bucket } = element;
    if (target === key || target === bucket) node.value = "";
    if (target === node) key.value = "";
  });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = [...new FormData(element)].map(([name, value]) => [name, String(value)]);
    go(link("neighbourhood", Object.fromEntries(fields)));
  });
  return element;
}

/**
 * @param {Question} question
 * @param {AbortSignal} signal
 */
async function around(question, signal) {
  const { bucket, key, step, top_k } = question;
  const id = key ? (await locate(bucket, [key], signal)).get(key)?.node : question.node;
  if (!id) throw new Error(`There is no ${bucket}/${key}.`);
  const answer = await request("/v1/neighbourhood", { search: { node: id, step, top_k }, signal });
  /** @type {Neighbourhood} */
  const { nodes, relationships, degrees } = {
    nodes: answer.nodes.map((/** @type {any} */ it) => it.$node),
    relationships: answer.relationships.map((/** @type {any} */ it) => it.$relationship),
    degrees: answer.degrees,
  };
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const centre = byId.get(id);
  if (!centre) throw new Error(`There is no node ${id}.`);

  /** @type {(node: GraphNode) => Shape} */
  const shapeOf = (node) => {
    const [top] = recordCard(node);
    const attributes = {
      id: `node-${node.id}`,
      class: node === centre ? "node root" : "node",
      href: centredOn(node, question),
      draggable: "false",
    };
    const { in: into, out } = degrees[node.id];
    const degree = h("span", { class: "degree" }, `${number(into)} in · ${number(out)} out`);
    return { element: h("a", attributes, top, captionLine(named(node)), degree), size: [128, 72] };
  };
  const graph = await elementsGraph(
    "The neighbourhood",
    [centre, ...nodes.filter((node) => node !== centre)],
    relationships,
    { shapeOf, labelOf: (it) => `${it.type} ${weightOf(it)}`.trim(), signal },
  );

  /** @param {string} id */
  const end = (id) => {
    const node = /** @type {GraphNode} */ (byId.get(id));
    const text = `${labelsOf(node)} ${clip(caption(named(node)), 60)}`;
    return h("a", { class: "value", href: centredOn(node, question) }, text);
  };
  const list =
    relationships.length > 0
      ? createPagedTable("Relationships", ["From", "Type", "To", "Weight"], relationships, (it) => [
          end(it.start),
          h("code", {}, it.type),
          end(it.end),
          weightOf(it),
        ])
      : h("p", { class: "empty" }, "There are none within so many steps.");
  const title = h("h2", { class: "value grow" }, clip(formatNode(centre), 300));
  const total = h("h2", {}, count(relationships.length, "relationship"));
  return [
    h("section", { class: "card" }, h("header", {}, title, furtherLink(centre)), graph),
    h("section", { class: "card" }, h("header", {}, total), list),
  ];
}

/**
 * @param {Question} question
 * @param {AbortSignal} signal
 */
async function suggestions(question, signal) {
  const { rows } = await query(SUGGESTIONS, { signal });
  const cells = rows.map(([{ $node }]) => [
    h("a", { class: "value", href: centredOn($node, question) }, clip(formatNode($node), 160)),
  ]);
  const title = "Some nodes to start from";
  const body = tableOr(title, ["Node"], cells, "Experience has no relationships yet.");
  return [h("section", { class: "card" }, h("header", {}, h("h2", {}, title)), body)];
}

/** @type {(node: GraphNode, question: Question) => string} */
const centredOn = ({ id }, { step, top_k }) => link("neighbourhood", { node: id, step, top_k });

/**
 * Among its neighbours, a node that has a key goes by it.
 * @param {GraphNode} node
 */
function named(node) {
  const { key } = node.properties;
  return key === undefined ? node : { ...node, properties: { key } };
}

/** @param {GraphNode} node */
function furtherLink({ id, labels: [bucket], properties: { key } }) {
  const isEntry = bucket && bucket !== "Snapshot" && typeof key === "string";
  const href = isEntry ? link("buckets", { bucket, key }) : link(`provenance/${id}`);
  return h("a", { class: "button", href }, isEntry ? "Open the entry" : "How was this made?");
}

/**
 * Weights are single precision, so further digits would be noise.
 * @param {Relationship} relationship
 */
function weightOf({ properties }) {
  const weight = plain(properties.weight ?? null);
  return typeof weight === "number" ? String(Number(weight.toPrecision(6))) : "";
}
