// How the page writes places and moves.

import { h } from "/assets/dom.js";

import { cellOf } from "./game.js";

export const PLACES = [
  ...["top left", "top", "top right"],
  ...["left", "centre", "right"],
  ...["bottom left", "bottom", "bottom right"],
];

/** @param {string} move */
export function moveName(move) {
  return h("span", {}, h("code", { "data-mark": move[0] }, move), ` ${PLACES[cellOf(move)]}`);
}
