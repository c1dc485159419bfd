// Tables, and paging through them.

import { fill, h } from "../dom.js";
import { number } from "../text.js";

/** @import { Child } from "../dom.js" */

const PAGE = 25;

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
 * A table, or a sentence if it has no rows.
 * @param {string} label
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 * @param {string} otherwise
 */
export function tableOr(label, columns, rows, otherwise) {
  return rows.length > 0 ? table(label, columns, rows) : h("p", { class: "empty" }, otherwise);
}

/**
 * A table with a row for each item, a page at a time.
 * @template T
 * @param {string} label
 * @param {string[]} columns
 * @param {T[]} items
 * @param {(item: T) => Child[]} cellsOf
 */
export function createPagedTable(label, columns, items, cellsOf) {
  const body = h("div");
  /** @param {number} offset */
  const turn = (offset) => {
    fill(body, table(label, columns, items.slice(offset, offset + PAGE).map(cellsOf)));
    pager.show(offset, items.length);
  };
  const pager = createPager(PAGE, turn);
  turn(0);
  return h("div", { class: "rows" }, body, pager.element);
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
