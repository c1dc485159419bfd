// The table of recommended moves.

import { h } from "/assets/dom.js";
import { table } from "/assets/parts/table.js";
import { number } from "/assets/text.js";

import { moveName } from "./words.js";

/** @import { Advice } from "./game.js" */

const CERTAIN = { win: "Wins", draw: "Draws", loss: "Loses" };
const COLUMNS = ["Move", "Outlook", "Score", "Games known", "Explored"];

/** @param {Advice[]} advice */
export function adviceTable(advice) {
  if (advice.length === 0) return h("p", { class: "empty" }, "The game is over.");
  return table("Recommended moves", COLUMNS, advice.map(row));
}

/** @param {Advice} advice */
export function isUnknown({ certain, score, known }) {
  return !certain && score === 0 && known === 0;
}

/**
 * What is certain of a move, or else its score.
 * @param {Advice} advice
 */
export function outlook(advice) {
  const { certain, score } = advice;
  if (certain) return h("span", { class: `badge ${certain}` }, CERTAIN[certain]);
  const text = isUnknown(advice) ? "Unknown" : `${score > 0 ? "+" : ""}${score.toFixed(3)}`;
  return h("span", { class: "muted" }, text);
}

/** @param {Advice} advice */
function row(advice) {
  const { move, score, games, known } = advice;
  const bar = h("span", { class: score < 0 ? "loss" : "win" });
  bar.style.width = `${50 * Math.abs(score)}%`;
  // Rounded down, since 100% says that nothing is left to learn.
  const percent = Math.floor(known * 100 + 1e-9);
  return [
    moveName(move),
    outlook(advice),
    h("span", { class: "score", role: "img", "aria-label": number(score) }, bar),
    number(games),
    percent === 0 && known > 0 ? "<1%" : `${percent}%`,
  ];
}
