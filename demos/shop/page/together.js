// "Bought together": the heaviest edges that leave one item's vertex.

import { request } from "/assets/api.js";
import { h } from "/assets/dom.js";
import { link } from "/assets/links.js";
import { patiently, pause } from "/assets/waiting.js";

import { act, goods, menu, nameOf, offer, part } from "./goods.js";

const REFRESH = 1000;
const MOST = 5;
/** The weight that fills a bar, unless one is heavier. */
const FULL = 4;

const seed = menu("seed");
/** @type {Map<string, HTMLElement>} Kept from one look to the next, so that each bar glides. */
const bars = new Map();

export function offerSeeds() {
  const before = seed.value;
  offer(
    seed,
    [...goods.values()].map(({ key, name }) => [key, name]),
  );
  if (seed.value !== before) act(look);
}

export async function followPurchases() {
  seed.addEventListener("change", () => act(look));
  for (;;) {
    await pause(REFRESH);
    if (!document.hidden) await patiently(part("problem"), look);
  }
}

async function look() {
  const key = seed.value;
  if (!key) return;
  const search = { step: 1, top_k: MOST };
  const { graph } = await request(`/v1/illuminate/${encodeURIComponent(key)}`, { search });
  if (key !== seed.value) return;
  part("around").setAttribute("href", link("neighbourhood", { key, step: 1 }));
  draw(graph.edges);
}

/** @param {{head: string, weight: number}[]} edges */
function draw(edges) {
  edges.sort((a, b) => b.weight - a.weight || a.head.localeCompare(b.head));
  for (const [key, bar] of bars) {
    if (edges.some(({ head }) => head === key)) continue;
    bar.remove();
    bars.delete(key);
  }
  const full = Math.max(FULL, edges[0]?.weight ?? 0);
  edges.forEach(({ head, weight }, place) => {
    const bar = bars.get(head) ?? h("li", {}, h("span", { class: "name" }), h("i"), h("b"));
    bars.set(head, bar);
    const [name, , figure] = bar.children;
    name.textContent = nameOf(head);
    figure.textContent = Number(weight).toFixed(2);
    const present = part("together").children[place];
    if (present !== bar) part("together").insertBefore(bar, present ?? null);
    bar.style.setProperty("--share", String(Math.max(0, weight / full)));
  });
  part("around").hidden = part("together").hidden = edges.length === 0;
  part("alone").hidden = edges.length > 0;
}
