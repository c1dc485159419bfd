// The open orders, as the tasks have last worked them out.

import { request } from "/assets/api.js";
import { fill, h, keepingFocus } from "/assets/dom.js";
import { icon } from "/assets/icons.js";
import { problem } from "/assets/parts/messages.js";
import { count, number } from "/assets/text.js";
import { objects } from "/assets/values.js";

import { act, customers, entryLink, money, nameOf, part } from "./goods.js";

/** @import { Update } from "/assets/watch.js" */

/** How many of the newest orders are listed. */
const MOST = 30;
/** For how many milliseconds an order that has changed stands out. */
const GLOW = 1500;

/** @type {Record<string, any>[] | undefined} */
let orders;
/** @type {Map<string, number>} When the orders of the latest update arrived. */
let changed = new Map();

/** @param {Update} update */
export function takeOrders(update) {
  const added = orders ? objects({ ...update, rows: update.added.map(([, row]) => row) }) : [];
  changed = new Map(added.map(({ key }) => [key, performance.now()]));
  orders = objects(update).sort((a, b) => b.key.localeCompare(a.key, "en", { numeric: true }));
  const { Computed, Cached } = update.counts;
  part("work").textContent =
    `Last update: ${count(Computed, "task")} computed, ${number(Cached)} cached`;
  fill(part("failures"), update.errors.map(problem));
  drawOrders();
}

export function drawOrders() {
  if (!orders) return;
  const list = h("ul", { class: "lines" }, orders.slice(0, MOST).map(line));
  const older = orders.length - MOST;
  const content = [
    orders.length > 0 ? list : h("p", { class: "empty" }, "Everything has shipped."),
    older > 0 && h("p", { class: "empty" }, `and ${number(older)} older`),
  ];
  keepingFocus(() => fill(part("orders"), content));
}

/**
 * Anyone can store anything in the bucket, so nothing here counts on an order's shape.
 * @param {Record<string, any>} order
 */
function line({ key, customer, items, total, canShip, short }) {
  const lines = [items].flat().map((item) => {
    const text = `${item?.quantity} × ${nameOf(item?.stock)}`;
    return h("span", { class: short?.includes(item?.stock) ? "item short" : "item" }, text);
  });
  const state = canShip ? "Succeeded" : "Failed";
  const verdict = canShip ? "Can ship" : short ? "Short of stock" : "Unreadable";
  const path = `/v1/orders/${encodeURIComponent(key)}/ship`;
  const ship = {
    id: `ship-${key}`,
    "aria-label": `Ship ${key}`,
    "aria-disabled": String(!canShip),
    onclick: () => canShip && act(() => request(path, { body: {} })),
  };
  const isFresh = performance.now() - (changed.get(key) ?? -GLOW) < GLOW;
  const who = customers.get(customer) ?? `${customer ?? "nobody"} (not on file)`;
  return h(
    "li",
    { class: isFresh && "fresh", "data-order": key },
    h(
      "div",
      { class: "grow" },
      h("strong", {}, entryLink("order", key, key)),
      h("span", { class: "muted who" }, who),
      h("p", { class: "items" }, lines),
    ),
    h(
      "div",
      { class: "verdict" },
      h("b", { class: "total" }, money(total)),
      h("span", { class: "badge", "data-state": state }, icon(state), verdict),
    ),
    h("button", ship, "Ship"),
  );
}
