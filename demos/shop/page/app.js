// Follows two live submissions, and draws the page from their rows.

import { fill } from "/assets/dom.js";
import { showHeader } from "/assets/header.js";
import { icon } from "/assets/icons.js";
import { reportIn } from "/assets/parts/messages.js";
import { objects } from "/assets/values.js";
import { watch } from "/assets/watch.js";

import { drawBasket } from "./basket.js";
import { customers, goods, part } from "./goods.js";
import { drawOrders, takeOrders } from "./orders.js";
import { drawStock } from "./stock.js";
import { followPurchases, offerSeeds } from "./together.js";

/** @import { Update } from "/assets/watch.js" */

const CATALOGUE = `
  MATCH (s:stock) OPTIONAL MATCH (p:price {key: s.key})
  RETURN true AS isStock, s.key AS key, s.type AS name, s.model AS model,
         s.quantity AS quantity, p.amount AS price ORDER BY key
  UNION ALL
  MATCH (c:customer)
  RETURN false AS isStock, c.key AS key, c.value AS name, null AS model,
         null AS quantity, null AS price ORDER BY key`;

/** @param {Update} update */
function takeCatalogue(update) {
  goods.clear();
  customers.clear();
  for (const { isStock, key, model, quantity, price, ...row } of objects(update)) {
    const name = String(row.name ?? key);
    if (isStock) goods.set(key, { key, name, model: String(model ?? ""), quantity, price });
    else customers.set(key, name);
  }
  drawStock();
  drawBasket();
  drawOrders();
  offerSeeds();
}

/** @param {boolean} isLive */
function showConnection(isLive) {
  const state = isLive ? "Succeeded" : "Running";
  if (part("connection").dataset.state === state) return;
  part("connection").dataset.state = state;
  fill(part("connection"), icon(state), isLive ? "Live" : "Reconnecting");
}

Promise.all([
  showHeader(),
  watch(CATALOGUE, { parser: "cypher", update: takeCatalogue }),
  watch("orders", {
    update(update) {
      showConnection(true);
      takeOrders(update);
    },
    lost: () => showConnection(false),
  }),
  followPurchases(),
]).catch((error) => {
  part("connection").hidden = true;
  reportIn(part("problem"))(error);
});
