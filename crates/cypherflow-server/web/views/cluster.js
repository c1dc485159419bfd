// Cluster: the engines and workers that are present, and who computes each task.

import { request } from "../api.js";
import { fill, h } from "../dom.js";
import { heading, reportIn } from "../parts/messages.js";
import { tableOr } from "../parts/table.js";
import { clip, number } from "../text.js";
import { patiently, pause } from "../waiting.js";

/** @import { Child } from "../dom.js" */
/** @import { View } from "./index.js" */

/**
 * @typedef {{name: string, version: string, digest: string}} Offer
 * @typedef {{name: string, isEngine: boolean, offers: Offer[], busy: number, capacity: number}} Member
 * @typedef {{name: string, members: Member[], tasks: (Offer & {workers: string[]})[]}} Cluster
 */

const REFRESH = 1000;

/** @type {View["show"]} */
export async function show(main, { signal }) {
  const cards = h("div", { class: "stack cluster" });
  const errors = h("div", { class: "stack" });
  let shown = "";

  async function refresh() {
    /** @type {Cluster} */
    const cluster = await request("/v1/cluster", { signal });
    const showing = JSON.stringify(cluster);
    if (showing !== shown) fill(cards, draw(cluster));
    shown = showing;
    return cluster.name;
  }

  async function keepFresh() {
    while (!signal.aborted) {
      await pause(REFRESH);
      await patiently(errors, async () => void (await refresh()));
    }
  }

  const about = `The members of “${await refresh()}”. A task runs only on a worker that has its version.`;
  main.append(heading("Cluster", about), errors, cards);
  keepFresh().catch(reportIn(errors));
}

/** @param {Cluster} cluster */
function draw({ members, tasks }) {
  /** @param {Member} member */
  const memberRow = ({ name, isEngine, offers, busy, capacity }) => {
    const isWorker = offers.length > 0;
    const roles = [isEngine && "engine", isWorker && "worker"].filter(Boolean);
    return [
      h("strong", {}, name),
      roles.join(" and ") || "taking no work",
      isWorker && h("span", { class: "nowrap" }, `${number(busy)} of ${number(capacity)}`),
      offers.map((offer) => offer.name).join(", "),
    ];
  };
  /** @param {Cluster["tasks"][number]} task */
  const taskRow = ({ name, version, digest, workers }) => {
    /** @param {Offer} offer */
    const differs = (offer) => offer.name === name && offer.digest !== digest;
    const others = members.filter((member) => member.offers.some(differs)).map((it) => it.name);
    return [
      name,
      h("code", { title: version }, clip(version, 16)),
      [
        workers.join(", ") || h("strong", {}, "none"),
        others.length > 0 &&
          h("div", { class: "muted" }, `another version on ${others.join(", ")}`),
      ],
    ];
  };
  return [
    card("Members", ["Name", "Role", "Busy", "Computes"], members.map(memberRow)),
    card("Tasks", ["Task", "Version", "Workers"], tasks.map(taskRow)),
  ];
}

/**
 * @param {string} title
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 */
function card(title, columns, rows) {
  const header = h("header", {}, h("h2", {}, title));
  return h("section", { class: "card" }, header, tableOr(title, columns, rows, "None yet."));
}
