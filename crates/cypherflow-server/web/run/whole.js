// A submission that is small enough to draw whole. Its event stream moves it.

import { follow } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { count } from "../text.js";
import { pause } from "../waiting.js";
import { createFrame } from "./frame.js";
import { MEANINGS } from "./lifecycle.js";
import { drawNodes, settledRecord } from "./nodes.js";
import { hasGrown, readPicture, sizeOf } from "./picture.js";
import { Player } from "./player.js";
import { createTaskTable, sourceOf } from "./task-table.js";

/** @import { Transition } from "../api.js" */
/** @import { Picture } from "./picture.js" */
/** @import { Display, Setting } from "./submission.js" */

/** How long to wait for the events of a submission that has ended. */
const PATIENCE = 500;

/**
 * @param {Picture} picture
 * @param {Setting} setting
 * @returns {Promise<Display>}
 */
export async function showWhole(picture, setting) {
  const { id, slowMotion, isFresh, signal, explain, onPlay, onError } = setting;
  const player = new Player(redraw);
  const controls = createControls(player);
  const frame = createFrame(controls.elements);
  /** @param {Picture} latest */
  const draw = (latest) => drawNodes(frame.graph, latest, { explore: () => {}, signal });
  let nodes = await draw(picture);
  const withOutputs = () =>
    [...player.tasks.values()].map((task) => ({
      ...task,
      // The events of an expansion can come before the picture that has its nodes.
      output: picture.nodes[task.node] && settledRecord(picture.nodes[task.node], [task]),
      worker: picture.nodes[task.node]?.tasks.find((it) => it.name === task.name)?.worker,
    }));
  const tasks = createTaskTable(sourceOf(withOutputs), (node) => nodes.focus(node), explain);

  function redraw() {
    const played = withOutputs();
    const byState = [...Map.groupBy(played, (task) => task.state)];
    nodes.update(picture, played);
    frame.legend.show(Object.fromEntries(byState.map(([state, all]) => [state, all.length])));
    frame.say(player.isOver || player.beat.length === 0 ? sizeOf(picture) : narrate(player.beat));
    controls.update();
    tasks.refresh();
    onPlay();
  }

  player.isSlow = isFresh && slowMotion.checked;
  const onSwitch = () =>
    slowMotion.checked && player.isOver ? player.replay() : player.pace(slowMotion.checked);
  slowMotion.addEventListener("change", onSwitch, { signal });
  signal.addEventListener("abort", () => player.stop());
  const followed = follow(id, {
    transition: (event) => player.receive(event),
    restart: () => player.reset(),
    signal,
  }).then(() => player.end(), onError);
  // What has already ended is shown as it ended, without a flash of its beginning.
  if (!player.isSlow && picture.nodes.every((node) => settledRecord(node, node.tasks))) {
    await Promise.race([followed, pause(PATIENCE)]);
  }
  player.step();

  return {
    elements: [frame.element, tasks.element],
    isPlaying: () => !player.isOver && player.isSlow,
    async refresh() {
      const latest = await readPicture(id, signal);
      if (latest.form !== "whole") return latest;
      if (hasGrown(picture, latest)) nodes = await draw(latest);
      picture = latest;
      redraw();
      return picture;
    },
  };
}

/** @param {Player} player */
function createControls(player) {
  const main = h("button", {
    onclick: () =>
      player.isOver ? player.replay() : player.pace(true, !(player.isSlow && player.isPaused)),
  });
  const onStep = () => {
    if (player.isOver) player.replay();
    else if (player.isSlow) player.step();
    player.pace(true, true);
  };
  let shown = "";
  return {
    elements: [main, h("button", { onclick: onStep }, icon("step"), "Step")],
    update() {
      const [name, label] = player.isOver
        ? ["replay", "Replay slowly"]
        : player.isPaused
          ? ["play", "Resume"]
          : ["pause", "Pause"];
      if (name !== shown) fill(main, icon(name), label);
      shown = name;
    },
  };
}

/** @param {Transition[]} beat */
function narrate(beat) {
  const { state, task, node, reason } =
    beat.find((event) => event.state !== "NotEligible") ?? beat[0];
  const alike = beat.filter((event) => event.state === state).length;
  if (alike > 1) return `${count(alike, "task")} are ${state}: ${MEANINGS[state]}.`;
  return `${task} on node ${node} is ${state}: ${reason ?? MEANINGS[state]}.`;
}
