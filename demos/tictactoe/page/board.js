// The board: nine buttons, among which the arrow keys move.

import { fill, h, svg } from "/assets/dom.js";

import { isUnknown, outlook } from "./advice.js";
import { bestOf, cellOf, MARKS } from "./game.js";
import { PLACES } from "./words.js";

/** @import { Advice, Position } from "./game.js" */

/** @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
/** @type {Record<string, string>} */
const STROKES = { X: "M4 4l16 16M20 4L4 20", O: "M12 3a9 9 0 0 0 0 18a9 9 0 0 0 0-18" };

/**
 * Fills `element`, and returns the function that draws a position on it.
 * @param {HTMLElement} element
 * @param {(cell: number) => void} choose
 */
export function createBoard(element, choose) {
  /** @type {HTMLButtonElement[]} */
  const cells = PLACES.map((_, cell) =>
    h("button", {
      class: "cell",
      tabindex: cell === 4 ? 0 : -1,
      onclick: () => choose(cell),
      onfocus: () => cells.forEach((it, at) => (it.tabIndex = at === cell ? 0 : -1)),
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
        event.preventDefault();
        const [down, right] = STEPS[event.key];
        cells[3 * ((Math.floor(cell / 3) + down + 3) % 3) + ((cell + right + 3) % 3)].focus();
      },
    }),
  );
  fill(element, cells);

  return (/** @type {Position} */ { board, state, winning }, /** @type {Advice[]} */ advice) => {
    const best = bestOf(advice);
    cells.forEach((button, cell) => {
      const mark = MARKS[board[cell]];
      const advised = advice.find(({ move }) => cellOf(move) === cell);
      const isBest = advised !== undefined && best.includes(advised) && best.length < advice.length;
      // A mark that stays is not drawn again, or its animation would repeat.
      if (!mark) fill(button, advised && !isUnknown(advised) && outlook(advised));
      else if (button.dataset.mark !== mark) fill(button, drawn(mark));
      button.dataset.mark = mark;
      button.classList.toggle("best", isBest);
      button.classList.toggle("winning", winning.includes(cell));
      button.ariaDisabled = String(mark !== "" || state !== "ONGOING");
      button.ariaLabel = `${PLACES[cell]}, ${mark || "empty"}${isBest ? ", recommended" : ""}`;
    });
  };
}

/** @param {string} mark */
function drawn(mark) {
  const stroke = svg("path", { d: STROKES[mark], pathLength: 1 });
  return svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, stroke);
}
