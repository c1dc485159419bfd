// Shows the view that the address names.

import { site } from "./api.js";
import { h, keepingFocus } from "./dom.js";
import { showHeader } from "./header.js";
import { problem } from "./parts/messages.js";
import { VIEWS } from "./views/index.js";

let current = new AbortController();

async function route() {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const [, name, id, search] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  const view = VIEWS.find((candidate) => candidate.name === name) ?? VIEWS[0];

  // The next view is built out of sight, so that the page never flashes empty.
  const main = h("main", { tabindex: -1, "data-view": view.name });
  try {
    document.title = `${view.title} · ${(await site()).service}`;
    await (
      await view.load()
    ).show(main, { id: id ?? "", search: new URLSearchParams(search), signal });
  } catch (error) {
    main.append(problem(error));
  }
  if (signal.aborted) return;
  const previous = document.querySelector("main");
  const hadFocus = previous?.contains(document.activeElement);
  keepingFocus(() => previous?.replaceWith(main));
  scrollTo(0, 0);
  if (hadFocus && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
}

addEventListener("hashchange", route);
await Promise.all([showHeader(), route()]);
