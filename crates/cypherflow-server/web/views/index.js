// The views, in the order of the navigation. The first is the default.

/**
 * @typedef {object} Route Where the address points: `#/name/id?search`.
 * @property {string} id
 * @property {URLSearchParams} search
 * @property {AbortSignal} signal Aborted when the view is left.
 *
 * @typedef {{show: (main: HTMLElement, route: Route) => Promise<void>}} View
 */

/** @type {{name: string, title: string, load: () => Promise<View>}[]} */
export const VIEWS = [
  { name: "run", title: "Run", load: () => import("./run.js") },
  { name: "history", title: "History", load: () => import("./history.js") },
  { name: "query", title: "Query", load: () => import("./query.js") },
  { name: "provenance", title: "Provenance", load: () => import("./provenance.js") },
  { name: "buckets", title: "Buckets", load: () => import("./buckets.js") },
  { name: "neighbourhood", title: "Neighbourhood", load: () => import("./neighbourhood.js") },
  { name: "tasks", title: "Tasks", load: () => import("./tasks.js") },
  { name: "cluster", title: "Cluster", load: () => import("./cluster.js") },
];
