// A submission's tasks, with why each did not produce its node.

import { fill, h, keepingFocus } from "../dom.js";
import { badge, reportIn } from "../parts/messages.js";
import { resultLink } from "../parts/rows.js";
import { createPager, table } from "../parts/table.js";
import { STATES } from "./lifecycle.js";

/** @import { Task } from "../api.js" */
/** @import { Child } from "../dom.js" */

/**
 * @typedef {{state: string, node: string, offset: number, limit: number}} Filter
 * @typedef {(filter: Filter) => Promise<{total: number, tasks: Task[]}>} Source
 */

const PAGE = 20;

/**
 * A source for tasks that are all at hand.
 * @param {() => Task[]} all
 * @returns {Source}
 */
export function sourceOf(all) {
  return async ({ state, node, offset, limit }) => {
    const kept = all().filter(
      (task) => (!state || task.state === state) && (!node || task.node === Number(node)),
    );
    return {
      total: kept.length,
      tasks: kept.sort((a, b) => a.id - b.id).slice(offset, offset + limit),
    };
  };
}

/**
 * @param {Source} source
 * @param {(node: number) => void} showNode
 * @param {(task: number) => void} explain
 */
export function createTaskTable(source, showNode, explain) {
  let offset = 0;
  let latest = 0;
  const body = h("div");
  /** @param {number} to */
  const turn = (to) => {
    offset = to;
    refresh();
  };
  const options = STATES.map((name) => h("option", {}, name));
  const state = h(
    "select",
    { "aria-label": "State", onchange: () => turn(0) },
    h("option", { value: "" }, "Any state"),
    options,
  );
  const node = h("input", {
    type: "number",
    min: 0,
    "aria-label": "Node",
    placeholder: "Node",
    oninput: () => turn(0),
  });
  const pager = createPager(PAGE, turn);

  /** @type {(task: Task, hasWorkers: boolean) => Child[]} */
  const row = ({ id, name, node, state, reason, output, worker }, hasWorkers) => {
    const hasOutput = output && (state === "Computed" || state === "Cached");
    const show = {
      id: `task-${id}`,
      class: "chip",
      "aria-label": `Show node ${node}`,
      onclick: () => showNode(node),
    };
    return [
      h("button", show, `#${node}`),
      name,
      badge(state),
      ...(hasWorkers ? [worker] : []),
      hasOutput ? resultLink(output) : h("span", { class: "muted" }, reason),
      h("button", { id: `why-${id}`, class: "chip nowrap", onclick: () => explain(id) }, "Why?"),
    ];
  };

  async function refresh() {
    const asked = ++latest;
    try {
      const { total, tasks } = await source({
        state: state.value,
        node: node.value,
        offset,
        limit: PAGE,
      });
      if (asked !== latest) return;
      if (offset >= total && offset > 0) return turn(0);
      const hasWorkers = tasks.some((task) => task.worker);
      const rows = table(
        "Tasks",
        ["Node", "Task", "State", ...(hasWorkers ? ["Worker"] : []), "Output or reason", "Cause"],
        tasks.map((task) => row(task, hasWorkers)),
      );
      keepingFocus(() => fill(body, total > 0 ? rows : h("p", { class: "empty" }, "No tasks.")));
      pager.show(offset, total);
    } catch (error) {
      if (asked === latest) reportIn(body)(error);
    }
  }

  const header = h("header", {}, h("h2", { class: "grow" }, "Tasks"), state, node);
  return { element: h("section", { class: "card tasks" }, header, body, pager.element), refresh };
}
