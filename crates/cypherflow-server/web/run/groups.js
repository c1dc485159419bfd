// A large submission, drawn as groups of nodes with the same task and a similar depth.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { definitions } from "../parts/details.js";
import { badge } from "../parts/messages.js";
import { count, number } from "../text.js";

/** @import { createGraph } from "../parts/graph.js" */
/** @import { Group, Picture } from "./picture.js" */

/** @type {[number, number]} */
const SIZE = [156, 92];

/**
 * Draws the groups of `picture`.
 * @param {ReturnType<typeof createGraph>} graph
 * @param {Picture} picture
 * @param {{explore: (node: number) => void, signal: AbortSignal}} options
 */
export async function drawGroups(graph, picture, { explore, signal }) {
  const cards = picture.groups.map((group) => createCard(group, explore));
  const edges = picture.links.map(({ from, to, size }) => ({
    from: cards[from],
    to: cards[to],
    label: number(size),
  }));
  await graph.draw(cards, edges, { signal });
  return {
    /** @param {Picture} latest */
    update(latest) {
      latest.groups.forEach((group, at) => cards[at]?.update(group));
      graph.refresh();
    },
  };
}

/** @param {Group} group */
function depthOf({ depths: [least, most] }) {
  return least === most ? `depth ${number(least)}` : `depth ${number(least)}–${number(most)}`;
}

/**
 * @param {Group} group
 * @param {(node: number) => void} explore
 */
function createCard(group, explore) {
  const element = h("button", { class: "node group" });

  const details = () => {
    const states = group.states.map(({ state, size, examples }) => {
      const buttons = examples.map((node) =>
        h(
          "button",
          { id: `node-${node}`, class: "chip", onclick: () => explore(node) },
          `Node ${node}`,
        ),
      );
      return h(
        "li",
        { class: "row" },
        h("div", { class: "whole" }, badge(state, ` ${number(size)}`)),
        buttons,
      );
    });
    const facts = definitions([
      ["Nodes", number(group.size)],
      ["Where", depthOf(group)],
    ]);
    return { title: group.name, body: [facts, h("ul", { class: "list" }, states)] };
  };

  /** @param {Group} latest */
  const update = (latest) => {
    group = latest;
    const shares = group.states.map(({ state, size }) => {
      const share = h("span", { "data-state": state });
      share.style.flexGrow = String(size);
      return share;
    });
    const tally = group.states.map(({ state, size }) =>
      h(
        "span",
        { "data-state": state, title: state },
        icon(state),
        number(size),
        h("span", { class: group.states.length > 1 && "unseen" }, state),
      ),
    );
    element.title = count(group.size, "node");
    fill(
      element,
      h("span", { class: "caption long" }, `${group.name} × ${number(group.size)}`),
      h("span", { class: "overline" }, h("span", {}, depthOf(group))),
      h("span", { class: "meter" }, shares),
      h("span", { class: "tally" }, tally),
    );
  };
  return { element, size: SIZE, details, update };
}
