// The order that is being put together.

import { request } from "/assets/api.js";
import { fill, h, keepingFocus } from "/assets/dom.js";
import { icon } from "/assets/icons.js";

import { act, customers, goods, menu, nameOf, offer, part } from "./goods.js";

/** @type {Map<string, number>} */
const basket = new Map();

/**
 * @param {string} key
 * @param {number} [quantity]
 */
export function addToBasket(key, quantity = 1) {
  basket.set(key, (basket.get(key) ?? 0) + quantity);
  drawBasket();
}

export function drawBasket() {
  offer(menu("customer"), [...customers]);
  const items = [...basket].map(([key, quantity]) => {
    const onclick = () => {
      basket.delete(key);
      drawBasket();
      part("place").focus();
    };
    const text = `${quantity} × ${nameOf(key)}`;
    const attributes = { id: `drop-${key}`, "aria-label": `Remove ${text}`, onclick };
    return h("button", attributes, text, icon("close"));
  });
  const hint = h("span", { class: "muted" }, "Choose Order beside anything in stock.");
  keepingFocus(() => fill(part("basket"), items.length > 0 ? items : hint));
  part("place").ariaDisabled = String(items.length === 0);
}

/** @param {[string, number][]} lines */
async function place(lines) {
  const items = lines.map(([stock, quantity]) => ({ stock, quantity }));
  const body = { customer: menu("customer").value, items };
  const { key } = await request("/v1/orders", { body });
  part("placed").textContent = `Placed order ${key}.`;
}

/** It is emptied first, so that a second click does not order it again. */
async function placeBasket() {
  const lines = [...basket];
  basket.clear();
  drawBasket();
  try {
    await place(lines);
  } catch (error) {
    for (const [key, quantity] of lines) addToBasket(key, quantity);
    throw error;
  }
}

/** Up to three kinds, among them the one whose companions are on show. */
function placeAtRandom() {
  const keys = [...goods.keys()];
  const any = () => keys[Math.floor(Math.random() * keys.length)];
  const kinds = new Set([menu("seed").value, any(), any()].filter(Boolean));
  return place([...kinds].map((key) => [key, 1 + Math.floor(Math.random() * 5)]));
}

part("place").addEventListener("click", () => basket.size > 0 && act(placeBasket));
part("surprise").addEventListener("click", () => act(placeAtRandom));
