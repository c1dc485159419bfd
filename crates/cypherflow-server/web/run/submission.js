// One submission, running or past: its outcome, graph and tasks, kept up to date.

import { request, submissionPath } from "../api.js";
import { h } from "../dom.js";
import { reportIn } from "../parts/messages.js";
import { patiently, pause } from "../waiting.js";
import { showLarge } from "./large.js";
import { createOutcome } from "./outcome.js";
import { readPicture, watch } from "./picture.js";
import { showWhole } from "./whole.js";
import { createWhy } from "./why.js";

/** @import { Outcome } from "../api.js" */
/** @import { Picture } from "./picture.js" */

/**
 * @typedef {object} Options
 * @property {number} [around] The node to look around, in a large submission.
 * @property {HTMLInputElement} slowMotion
 * @property {boolean} isFresh Whether it has just been submitted from here.
 * @property {AbortSignal} signal
 *
 * @typedef {Options & {id: string, explain: (task: number) => void, onPlay: () => void, onError: (error: unknown) => void}} Setting
 *
 * @typedef {object} Display A graph and a table of tasks.
 * @property {HTMLElement[]} elements
 * @property {() => boolean} isPlaying Whether it is behind the engine on purpose.
 * @property {() => Promise<Picture>} refresh
 */

/** How long the previous view may stay while this one is made ready. */
const PATIENCE = 400;

/**
 * @param {Outcome} first
 * @param {Options} options
 */
export async function createSubmission(first, options) {
  const { id } = first;
  const { around, signal } = options;
  const panel = createOutcome(id);
  const errors = h("div", { class: "stack" });
  const why = createWhy(id, signal);
  const element = h(
    "div",
    { class: "stack", "data-submission": id },
    panel.element,
    errors,
    why.element,
  );
  const onError = reportIn(errors);

  let latest = first;
  /** @type {Display | undefined} */
  let display;
  /** @type {AbortController | undefined} Ends the display, while it shows the whole graph. */
  let whole;
  /** @type {Picture | undefined} The graph as it ended. */
  let last;

  function showOutcome() {
    const willPlay = !last && options.isFresh && options.slowMotion.checked;
    if (latest.status === "Running") panel.showPending(true);
    else if (display?.isPlaying() ?? willPlay) panel.showPending(false);
    else panel.show(latest, last?.sink);
  }

  async function look() {
    const hasEnded = latest.status !== "Running";
    const picture = await (display?.refresh() ?? readPicture(id, signal, around));
    // Expansions can make a small graph large.
    const isOutgrown = whole && picture.form !== "whole";
    if ((!display && picture.nodeCount > 0) || isOutgrown) {
      const setting = { ...options, id, explain: why.open, onPlay: showOutcome, onError };
      const previous = display?.elements ?? [];
      whole?.abort();
      whole = picture.form === "whole" ? new AbortController() : undefined;
      display = await (whole
        ? showWhole(picture, { ...setting, signal: AbortSignal.any([signal, whole.signal]) })
        : showLarge(picture, setting));
      previous.forEach((part) => part.remove());
      element.append(...display.elements);
    }
    if (hasEnded) last = picture;
    showOutcome();
  }

  async function end() {
    latest = await request(submissionPath(id), { search: { wait: "true" }, signal });
  }

  showOutcome();
  const ended = first.status === "Running" ? patiently(errors, end) : undefined;
  const done = Promise.all([ended, watch(ended, () => patiently(errors, look))]).catch(onError);
  await Promise.race([done, pause(PATIENCE)]);
  return element;
}
