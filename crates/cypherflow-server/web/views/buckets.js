// Buckets: their keys, a page at a time, and one entry.

import { entryCard } from "../buckets/entry.js";
import { listBuckets, listKeys } from "../buckets/store.js";
import { fill, h, keepingFocus } from "../dom.js";
import { link } from "../links.js";
import { heading, problem, reportIn } from "../parts/messages.js";
import { clip, number } from "../text.js";

/** @import { Place } from "../buckets/entry.js" */
/** @import { Bucket } from "../buckets/store.js" */
/** @import { Child } from "../dom.js" */
/** @import { View } from "./index.js" */

const PAGE = 20;
const ABOUT = "Facts by key. A bucket is a label in Experience, and each entry is a node.";

/** @type {View["show"]} */
export async function show(main, { search, signal }) {
  main.append(heading("Buckets", ABOUT));
  const buckets = await listBuckets(signal);
  const bucket = search.get("bucket") ?? buckets[0]?.name ?? "";
  const key = search.get("key") ?? "";
  const range = { prefix: search.get("prefix") ?? "", after: search.get("after") ?? "" };
  /** @type {Place} */
  const place = {
    bucket,
    key,
    address: (changes) => link("buckets", { bucket, key, ...range, ...changes }),
  };
  const references = buckets.find(({ name }) => name === bucket)?.references;
  const [keys, entry] = await Promise.all([
    keysCard(place, range, signal),
    entryCard(place, references, signal).catch(problem),
  ]);
  main.append(h("div", { class: "browser" }, bucketsCard(buckets, bucket), keys, entry));
}

/**
 * @param {Bucket[]} buckets
 * @param {string} current
 */
function bucketsCard(buckets, current) {
  const items = buckets.map(({ name, count }) =>
    choice(
      `bucket-${name}`,
      link("buckets", { bucket: name }),
      name === current,
      h("span", { class: "grow" }, name),
      h("span", { class: "muted" }, number(count)),
    ),
  );
  return h(
    "section",
    { class: "card buckets", "aria-label": "Buckets" },
    h("header", {}, h("h2", {}, "Buckets")),
    choices(items, "None yet. A bucket begins with its first entry."),
  );
}

/**
 * @param {Place} place
 * @param {{prefix: string, after: string}} range It follows what is typed.
 * @param {AbortSignal} signal
 */
async function keysCard({ bucket, key, address }, range, signal) {
  const list = h("div");
  const footer = h("footer");
  let listing = new AbortController();

  async function refresh() {
    listing.abort();
    listing = new AbortController();
    const either = AbortSignal.any([signal, listing.signal]);
    const { keys, next } = bucket
      ? await listKeys(bucket, { ...range, limit: PAGE }, either)
      : { keys: [], next: null };
    const items = keys.map((it) =>
      choice(`key-${it}`, address({ key: it }), it === key, h("code", {}, clip(it, 200))),
    );
    /** @type {(id: string, changes: Record<string, string | null>, text: string) => Node} */
    const button = (id, changes, text) =>
      h("a", { id, class: "button", href: address(changes) }, text);
    keepingFocus(() => {
      fill(list, choices(items, range.prefix ? "No key starts with that." : "No keys."));
      fill(
        footer,
        button("new", { key: null }, "New entry"),
        range.after && button("first", { after: null }, "First"),
        next && button("next", { after: next }, "Next"),
      );
    });
  }

  const prefix = h("input", {
    id: "prefix",
    type: "search",
    class: "grow",
    placeholder: "Keys that start with…",
    "aria-label": "Prefix",
    value: range.prefix,
  });
  prefix.addEventListener("input", () => {
    Object.assign(range, { prefix: prefix.value, after: "" });
    history.replaceState(null, "", address({}));
    refresh().catch(reportIn(list));
  });
  await refresh().catch(reportIn(list));
  const header = h("header", {}, prefix);
  return h("section", { class: "card keys", "aria-label": "Keys" }, header, list, footer);
}

/**
 * @param {string} id It keeps the keyboard's place when the view is drawn again.
 * @param {string} href
 * @param {boolean} isCurrent
 * @param {...Child} content
 */
function choice(id, href, isCurrent, ...content) {
  return h("li", {}, h("a", { id, href, "aria-current": isCurrent && "true" }, ...content));
}

/**
 * @param {HTMLElement[]} items
 * @param {string} otherwise
 */
function choices(items, otherwise) {
  if (items.length === 0) return h("p", { class: "empty" }, otherwise);
  return h("ul", { class: "choices" }, items);
}
