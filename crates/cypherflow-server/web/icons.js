// Line icons on a 16-unit grid. They are decoration: a label always goes with one.

import { svg } from "./dom.js";

const RING = "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11";
const CHECK = "M3 8.5l3.2 3.2L13 4.8";
const CROSS = "M4 4l8 8M12 4l-8 8";
const PLAY = "M4.5 3l8.5 5l-8.5 5z";
const SPINNER = "M8 2.5A5.5 5.5 0 1 1 2.5 8";
const BARRED = `${RING}M4.2 11.8l7.6-7.6`;

/** @type {Record<string, string>} */
const PATHS = {
  Instantiated: RING,
  Eligible: `${RING}M8 7a1 1 0 1 0 0 2a1 1 0 0 0 0-2`,
  Fireable: PLAY,
  Computing: SPINNER,
  Computed: CHECK,
  Cached: "M9 1.8L3.5 9H8l-1 5.2L12.5 7H8z",
  Aborted: CROSS,
  NotEligible: BARRED,
  Given: "M8 2.5L13.5 8L8 13.5L2.5 8z",
  Running: SPINNER,
  Replaying: PLAY,
  Succeeded: CHECK,
  Failed: CROSS,
  Cancelled: BARRED,
  play: PLAY,
  pause: "M5.5 3.5v9M10.5 3.5v9",
  step: "M3.5 3.5l6 4.5l-6 4.5zM12.5 3.5v9",
  replay: "M2.8 8.8a5.3 5.3 0 1 0 1-4M3 2v3.3h3.3",
  close: CROSS,
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  theme: `${RING}v11M8 5.5h4.8M8 8h5.5M8 10.5h4.8`,
};

/** @param {string} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
