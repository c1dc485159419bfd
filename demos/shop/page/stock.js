// The goods, with buttons that change how many there are.

import { query } from "/assets/api.js";
import { fill, h, keepingFocus } from "/assets/dom.js";

import { addToBasket } from "./basket.js";
import { act, entryLink, goods, money, part } from "./goods.js";

/** @import { Good } from "./goods.js" */

/** The server does the sum, so that a change never undoes one that this page has yet to see. */
const ADJUST = `
  MATCH (s:stock {key: $key}) WITH s, coalesce(s.quantity, 0) + $by AS quantity
  SET s.quantity = CASE WHEN quantity < 0 THEN 0 ELSE quantity END`;

export function drawStock() {
  keepingFocus(() => fill(part("stock"), [...goods.values()].map(line)));
}

/** @param {Good} good */
function line({ key, name, model, quantity, price }) {
  /** @param {number} by */
  const adjust = (by) => {
    const attributes = {
      id: `adjust-${key}-${by}`,
      "aria-label": `${name}: ${Math.abs(by)} ${by < 0 ? "fewer" : "more"}`,
      onclick: () => act(() => query(ADJUST, { params: { key, by } })),
    };
    return h("button", attributes, by < 0 ? `−${-by}` : `+${by}`);
  };
  const add = { id: `add-${key}`, "aria-label": `Order: ${name}`, onclick: () => addToBasket(key) };
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      h("strong", { class: "name" }, entryLink("stock", key, name)),
      h("p", { class: "muted" }, [model, money(price)].filter(Boolean).join(" · ")),
    ),
    h(
      "div",
      { class: "stepper" },
      [-10, -1].map(adjust),
      h("b", { class: quantity > 0 ? "quantity" : "quantity short" }, String(quantity ?? 0)),
      [1, 10].map(adjust),
    ),
    h("button", add, "Order"),
  );
}
