// The card that holds a submission's graph, its controls and its legend.

import { h } from "../dom.js";
import { createGraph } from "../parts/graph.js";
import { createLegend } from "./lifecycle.js";

/** @param {HTMLElement[]} controls */
export function createFrame(controls) {
  const graph = createGraph("The submission's graph");
  const legend = createLegend();
  const narration = h("p", { class: "narration", "aria-live": "polite" });
  const header = h("header", {}, h("h2", {}, "Graph"), narration, controls);
  return {
    element: h(
      "section",
      { class: "card" },
      header,
      graph.element,
      h("footer", {}, legend.element),
    ),
    graph,
    legend,
    /** @param {string} text */
    say(text) {
      if (narration.textContent !== text) narration.textContent = narration.title = text;
    },
  };
}
