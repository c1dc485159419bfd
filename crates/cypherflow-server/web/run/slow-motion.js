// The slow motion switch, which the browser remembers.

import { h } from "../dom.js";

const KEY = "slow-motion";

export function createSlowMotion() {
  const input = h("input", {
    type: "checkbox",
    role: "switch",
    id: KEY,
    checked: localStorage.getItem(KEY) === "on",
  });
  input.addEventListener("change", () => localStorage.setItem(KEY, input.checked ? "on" : "off"));
  const title = "Shows each step of the lifecycle in turn. The engine still runs at full speed.";
  return { input, element: h("label", { class: "slow", title }, input, "Slow motion") };
}
