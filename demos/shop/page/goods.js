// What the parts of the page share: the goods, and how to speak of them.

import { fill, h } from "/assets/dom.js";
import { link } from "/assets/links.js";
import { reportIn } from "/assets/parts/messages.js";

/** @typedef {{key: string, name: string, model: string, quantity: any, price: any}} Good */

/** @type {Map<string, Good>} The bucket `stock` with its prices, kept current by app.js. */
export const goods = new Map();

/** @type {Map<string, string>} The name of each customer, likewise. */
export const customers = new Map();

/** @param {string} key */
export const nameOf = (key) => goods.get(key)?.name ?? key;

/** @param {unknown} amount */
export function money(amount) {
  if (typeof amount !== "number") return "no price";
  return amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

/** @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const menu = (id) => /** @type {HTMLSelectElement} */ (part(id));

/**
 * Gives a menu these values and names. It is left alone if it has them, since it may be open.
 * @param {HTMLSelectElement} select
 * @param {[string, string][]} choices
 */
export function offer(select, choices) {
  const present = [...select.options].map(({ value, textContent }) => [value, textContent]);
  if (JSON.stringify(present) === JSON.stringify(choices)) return;
  const option = (/** @type {string[]} */ [value, name]) =>
    h("option", { value, selected: value === select.value }, name);
  fill(select, choices.map(option));
}

/**
 * A link to an entry in the bucket browser.
 * @param {string} bucket
 * @param {string} key
 * @param {string} text
 */
export function entryLink(bucket, key, text) {
  return h("a", { id: `${bucket}-${key}`, href: link("buckets", { bucket, key }) }, text);
}

/**
 * Does what the user has asked for, and shows why if that fails.
 * @param {() => Promise<unknown>} action
 */
export function act(action) {
  fill(part("problem"));
  action().catch(reportIn(part("problem")));
}
