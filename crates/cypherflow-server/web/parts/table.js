// Tables, and paging through them.

import { h } from "../dom.js";
import { number } from "../text.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {string} label
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 */
export function table(label, columns, rows) {
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  const whole = h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, body));
  return h("div", { class: "scroll" }, whole);
}

/**
 * Previous and Next, hidden while one page holds everything.
 * @param {number} size
 * @param {(offset: number) => void} turn
 */
export function createPager(size, turn) {
  let [offset, total] = [0, 0];
  /** @param {number} to */
  const exists = (to) => to > -size && to < total;
  /** @type {(label: string, step: number) => HTMLButtonElement} */
  const button = (label, step) =>
    h(
      "button",
      { onclick: () => exists(offset + step) && turn(Math.max(0, offset + step)) },
      label,
    );
  const [previous, next] = [button("Previous", -size), button("Next", size)];
  const range = h("span", { class: "muted grow", "aria-live": "polite" });
  const element = h("footer", { hidden: true }, range, previous, next);
  return {
    element,
    /** @type {(offset: number, total: number) => void} */
    show(newOffset, newTotal) {
      [offset, total] = [newOffset, newTotal];
      element.hidden = offset === 0 && total <= size;
      range.textContent = `${number(offset + 1)}–${number(Math.min(total, offset + size))} of ${number(total)}`;
      // A button that is really disabled would drop the keyboard's focus.
      previous.ariaDisabled = String(!exists(offset - size));
      next.ariaDisabled = String(!exists(offset + size));
    },
  };
}
