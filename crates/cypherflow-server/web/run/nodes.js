// A submission's nodes, drawn one by one, each in the state of its task.

import { fill, h } from "../dom.js";
import { captionLine, labelsOf } from "../parts/card.js";
import { nodeDetails } from "../parts/details.js";
import { badge } from "../parts/messages.js";
import { count } from "../text.js";
import { isFinal, leading } from "./lifecycle.js";

/** @import { Task } from "../api.js" */
/** @import { Shape, createGraph } from "../parts/graph.js" */
/** @import { DrawnNode, Picture } from "./picture.js" */

/** @type {[number, number]} */
const SIZE = [132, 76];

/**
 * Draws the nodes of `picture`.
 * @param {ReturnType<typeof createGraph>} graph
 * @param {Picture} picture
 * @param {{around?: number, explore: (node: number) => void, signal: AbortSignal}} options
 */
export async function drawNodes(graph, picture, { around, explore, signal }) {
  const cards = new Map(picture.nodes.map((node) => [node.number, createCard(node, explore)]));
  /** @param {number} node */
  const card = (node) => /** @type {ReturnType<typeof createCard>} */ (cards.get(node));
  const edges = picture.relationships.map(({ from, to, type }) => ({
    from: card(from),
    to: card(to),
    label: type,
  }));
  const subject = cards.get(around ?? picture.sink?.number ?? -1);
  const lines = await graph.draw([...cards.values()], edges, { subject, signal });
  return {
    /** @param {number} node */
    focus(node) {
      graph.choose(cards.get(node));
      cards.get(node)?.element.focus();
    },
    /**
     * @param {Picture} latest
     * @param {Task[]} [played] The tasks as far as they have been played, if not as in `latest`.
     */
    update(latest, played) {
      const byNode = played && Map.groupBy(played, (task) => task.node);
      for (const node of latest.nodes) {
        cards.get(node.number)?.update(node, byNode ? (byNode.get(node.number) ?? []) : node.tasks);
      }
      lines.forEach((line, at) => (line.dataset.state = edges[at].to.element.dataset.state));
      graph.refresh();
    },
  };
}

/**
 * A node's content, once its task has ended both in `tasks` and when the node was read.
 * @param {DrawnNode} node
 * @param {Task[]} tasks
 */
export function settledRecord(node, tasks) {
  const haveEnded = [node.tasks, tasks].every((all) => isFinal(leading(all)?.state ?? ""));
  return node.tasks.length === 0 || haveEnded ? node : undefined;
}

/**
 * @param {DrawnNode} node
 * @param {(node: number) => void} explore
 */
function createCard(node, explore) {
  /** @type {Task[]} */
  let tasks = [];
  let shown = "";
  const element = h("button", { class: "node", "data-node": node.number });

  /** @type {Shape["details"]} */
  const details = () => {
    const record = settledRecord(node, tasks);
    const isResult =
      tasks.length === 0 || tasks.some(({ state }) => state === "Computed" || state === "Cached");
    const onward =
      node.hidden > 0 &&
      h(
        "button",
        { id: "explore", onclick: () => explore(node.number) },
        `Follow ${count(node.hidden, "more relationship")}`,
      );
    return {
      title: `Node ${node.number} ${labelsOf(node)}`,
      body: [onward, ...nodeDetails({ record, isResult, tasks })],
    };
  };

  /** @type {(latest: DrawnNode, played: Task[]) => void} */
  const update = (latest, played) => {
    const place = (/** @type {Task} */ task) =>
      latest.tasks.findIndex(({ name }) => name === task.name);
    [node, tasks] = [latest, played.toSorted((a, b) => place(a) - place(b))];
    const task = leading(tasks);
    const state = task?.state ?? (node.tasks.length > 0 ? "Instantiated" : "Given");
    const record = settledRecord(node, tasks);
    const name = task?.transitions.includes("Eligible") ? task.name : labelsOf(node);
    const showing = `${name} ${state} ${Boolean(record)}`;
    if (showing === shown) return;
    shown = showing;
    element.dataset.state = state;
    const top = h(
      "span",
      { class: "overline" },
      h("span", {}, name),
      h("span", {}, `#${node.number}${node.hidden > 0 ? " …" : ""}`),
    );
    fill(element, top, captionLine(record), badge(state));
  };
  return { element, size: SIZE, details, update };
}
