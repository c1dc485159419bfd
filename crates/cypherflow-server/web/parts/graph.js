// Draws a graph that the server lays out, beside a panel about the chosen node.

import { request } from "../api.js";
import { fill, h, keepingFocus, svg } from "../dom.js";
import { icon } from "../icons.js";
import { clip } from "../text.js";
import { curves } from "./edges.js";
import { ARROWS, createViewport } from "./viewport.js";

/** @import { Child } from "../dom.js" */
/** @import { Box } from "./viewport.js" */

/**
 * @typedef {object} Shape A node to draw.
 * @property {HTMLElement} element
 * @property {[number, number]} size
 * @property {() => {title: string, body: Child[]}} [details] What the panel says when it is chosen.
 *
 * @typedef {{from: Shape, to: Shape, label: string}} Edge
 */

const LABEL_LENGTH = 28;
const LABEL_CHARACTER = 6.3;
/** In a narrower window, graphs run from top to bottom. */
const NARROW = 700;

/** @param {string} label */
export function createGraph(label) {
  const viewport = createViewport(label);
  const panel = h("aside", { class: "panel", "aria-label": "Details", hidden: true });
  const element = h("div", { class: "stage" }, viewport.element, panel);
  /** @type {Map<Shape, Box>} */
  let boxes = new Map();
  /** @type {Shape | undefined} */
  let chosen;

  /** @param {Shape} [shape] */
  function choose(shape) {
    chosen?.element.removeAttribute("aria-current");
    chosen = shape;
    shape?.element.setAttribute("aria-current", "true");
    refresh();
    const box = shape && boxes.get(shape);
    if (box) viewport.reveal(box);
  }

  function close() {
    chosen?.element.focus();
    choose();
  }

  /** Brings the panel up to date. */
  function refresh() {
    const details = chosen?.details?.();
    panel.hidden = !details;
    if (!details) return;
    const shut = h(
      "button",
      { id: "close-details", class: "quiet", "aria-label": "Close the details", onclick: close },
      icon("close"),
    );
    const top = h("div", { class: "row" }, h("h3", { class: "grow" }, details.title), shut);
    keepingFocus(() => fill(panel, top, details.body));
  }

  /**
   * Puts a shape in its place. The graph is one stop for Tab, and the arrow keys move within it.
   * @param {Shape} shape
   * @param {Box} box
   */
  function settle(shape, box) {
    position(shape.element, box);
    shape.element.tabIndex = -1;
    shape.element.addEventListener("click", () => shape.details && choose(shape));
    shape.element.addEventListener("focus", () => {
      for (const other of boxes.keys()) other.element.tabIndex = other === shape ? 0 : -1;
      if (shape.element.matches(":focus-visible")) viewport.reveal(box);
    });
    shape.element.addEventListener("keydown", (event) => {
      if (!ARROWS[event.key] || event.shiftKey || event.altKey) return;
      event.preventDefault();
      nearest(boxes, box, ARROWS[event.key])?.element.focus({ preventScroll: true });
    });
  }

  element.addEventListener("keydown", (event) => event.key === "Escape" && close());

  return {
    element,
    choose,
    refresh,
    /**
     * @param {Shape[]} shapes
     * @param {Edge[]} edges Where they form a cycle, the later ones run against the flow.
     * @param {{subject?: Shape, signal: AbortSignal}} options `subject` is in sight at first.
     * @returns {Promise<SVGElement[]>} The element of each edge.
     */
    async draw(shapes, edges, { subject = shapes[0], signal }) {
      const isUpright = innerWidth < NARROW;
      const laid = await layOut(shapes, edges, isUpright, signal);
      /** @param {Box} box */
      const turned = (box) =>
        isUpright ? { x: box.y, y: box.x, width: box.height, height: box.width } : box;
      const hadFocus = element.contains(document.activeElement);
      choose();
      boxes = new Map(shapes.map((shape, at) => [shape, turned(laid.nodes[at])]));
      boxes.forEach((box, shape) => settle(shape, box));
      if (subject) subject.element.tabIndex = 0;

      const lines = curves(laid.courses, isUpright).map(({ line, head }) =>
        svg(
          "g",
          { class: "edge" },
          svg("path", { d: line }),
          svg("path", { d: head, class: "head" }),
        ),
      );
      const labels = edges.flatMap(({ label }, at) => {
        const text = h(
          "span",
          { class: "edge-label", title: label },
          h("span", {}, clip(label, LABEL_LENGTH)),
        );
        return label ? [position(text, turned(laid.courses[at].label))] : [];
      });
      const drawn = [svg("svg", { class: "edges", "aria-hidden": "true" }, lines), ...labels];
      viewport.show(
        [...drawn, ...shapes.map((shape) => shape.element)],
        turned(laid.whole),
        boxes.get(subject),
      );
      if (hadFocus) subject?.element.focus({ preventScroll: true });
      return lines;
    },
  };
}

/**
 * Boxes for the nodes and the edges' labels, with the flow along `x` whichever way it will be shown.
 * @param {Shape[]} shapes
 * @param {Edge[]} edges
 * @param {boolean} isUpright
 * @param {AbortSignal} signal
 */
async function layOut(shapes, edges, isUpright, signal) {
  /** @param {number[]} size */
  const sized = ([width, height]) =>
    isUpright ? { width: height, height: width } : { width, height };
  const body = {
    nodes: shapes.map(({ size }) => sized(size)),
    edges: edges.map(({ from, to, label }) => ({
      from: shapes.indexOf(from),
      to: shapes.indexOf(to),
      label: sized([Math.ceil(Math.min(label.length, LABEL_LENGTH) * LABEL_CHARACTER) + 8, 16]),
    })),
  };
  const placed = await request("/v1/layout", { body, signal });
  /** @type {Box[]} */
  const nodes = body.nodes.map((size, at) => ({ ...size, ...placed.nodes[at] }));
  const courses = body.edges.map(({ from, to, label }, at) => ({
    from: nodes[from],
    to: nodes[to],
    via: placed.edges[at].via,
    label: { ...label, ...placed.edges[at].label },
  }));
  return { nodes, courses, whole: { x: 0, y: 0, width: placed.width, height: placed.height } };
}

/**
 * @param {HTMLElement} element
 * @param {Box} box
 */
function position(element, { x, y, width, height }) {
  const edges = { left: x - width / 2, top: y - height / 2, width, height };
  for (const [name, pixels] of Object.entries(edges))
    element.style.setProperty(name, `${pixels}px`);
  return element;
}

/**
 * The closest shape in a direction, preferring those straight ahead.
 * @param {Map<Shape, Box>} boxes
 * @param {Box} from
 * @param {[number, number]} direction
 */
function nearest(boxes, from, [dx, dy]) {
  const candidates = [...boxes].map(([shape, { x, y }]) => {
    const ahead = (x - from.x) * dx + (y - from.y) * dy;
    const aside = Math.abs((x - from.x) * dy + (y - from.y) * dx);
    return { shape, ahead, distance: ahead + 2 * aside };
  });
  return candidates.filter(({ ahead }) => ahead > 1).sort((a, b) => a.distance - b.distance)[0]
    ?.shape;
}
