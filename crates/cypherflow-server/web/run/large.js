// A submission that is too large to draw whole. The server counts and summarises it, so none of its
// events come to the page.

import { request, submissionPath } from "../api.js";
import { h } from "../dom.js";
import { link } from "../links.js";
import { createFrame } from "./frame.js";
import { drawGroups } from "./groups.js";
import { drawNodes } from "./nodes.js";
import { hasGrown, readPicture, sizeOf } from "./picture.js";
import { createTaskTable } from "./task-table.js";

/** @import { Picture } from "./picture.js" */
/** @import { Display, Setting } from "./submission.js" */

/**
 * @param {Picture} first
 * @param {Setting} setting
 * @returns {Promise<Display>}
 */
export async function showLarge(first, { id, around, signal, explain, onError }) {
  const back = h("button", { onclick: () => explore(undefined) }, "Back to the summary");
  const frame = createFrame([back]);
  const tasks = createTaskTable(
    (search) => request(submissionPath(id, "tasks"), { search, signal }),
    explore,
    explain,
  );
  let drawn = first;
  /** @type {{update: (picture: Picture) => void} | undefined} */
  let drawing;
  // One request at a time, so that a slow answer never draws over a later one.
  /** @type {Promise<unknown>} */
  let turn = Promise.resolve();

  /** @param {Picture} picture */
  async function draw(picture) {
    const options = { around, explore, signal };
    const nodes = around === undefined ? undefined : await drawNodes(frame.graph, picture, options);
    drawing = nodes ?? (await drawGroups(frame.graph, picture, options));
    drawn = picture;
    back.hidden = !nodes;
    frame.say(
      nodes
        ? `Around node ${around}: ${picture.nodes.length} of ${sizeOf(picture)}`
        : `${sizeOf(picture)}: grouped by task and depth, and too many for slow motion. Choose a group to look inside.`,
    );
    update(picture);
    return nodes;
  }

  /** @param {Picture} picture */
  function update(picture) {
    drawing?.update(picture);
    frame.legend.show(picture.states);
  }

  /** @param {number | undefined} node */
  function explore(node) {
    const go = async () => {
      const picture = await readPicture(id, signal, node);
      around = node;
      history.pushState(null, "", link(`run/${id}`, { around }));
      const nodes = await draw(picture);
      frame.element.scrollIntoView({ block: "nearest" });
      if (node === undefined)
        frame.element.querySelector(/** @type {"button"} */ (".node"))?.focus();
      else nodes?.focus(node);
    };
    turn = turn.then(go).catch(onError);
  }

  await Promise.all([draw(first), tasks.refresh()]);
  return {
    elements: [frame.element, tasks.element],
    isPlaying: () => false,
    refresh() {
      const refreshed = turn.then(async () => {
        const [picture] = await Promise.all([readPicture(id, signal, around), tasks.refresh()]);
        if (hasGrown(drawn, picture)) await draw(picture);
        else update(picture);
        return picture;
      });
      turn = Promise.allSettled([refreshed]);
      return refreshed;
    },
  };
}
