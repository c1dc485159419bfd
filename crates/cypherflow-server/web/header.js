// The bar at the top of the main page and of a service's own pages.

import { site } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { VIEWS } from "./views/index.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

/** Puts the bar at the start of the page, and keeps its current link marked. */
export async function showHeader() {
  const nav = h("nav", { "aria-label": "Views" });
  const service = h("span", { class: "service" });
  const skip = () => {
    const main = document.querySelector("main");
    main?.setAttribute("tabindex", "-1");
    main?.focus();
  };
  const toggle = {
    class: "quiet",
    "aria-label": "Switch between light and dark",
    onclick: switchTheme,
  };
  document.body.prepend(
    h(
      "header",
      { class: "top" },
      h("button", { class: "skip", onclick: skip }, "Skip to the content"),
      h(
        "a",
        { class: "brand", href: "/#/run" },
        h("img", { src: "/assets/icon.svg", alt: "" }),
        "Cypherflow",
      ),
      service,
      nav,
      h("button", toggle, icon("theme")),
    ),
  );
  const described = await site();
  service.textContent = described.service;
  const offered = VIEWS.filter(({ name }) => name !== "cluster" || described.cluster);
  const views = offered.map(({ name, title }) => ({ title, path: `/#/${name}` }));
  const links = [...views, ...described.pages].map(({ title, path }) =>
    h("a", { href: path }, title),
  );
  nav.append(...links);

  const markCurrent = () => {
    const here = location.pathname + (location.hash || "#/run");
    for (const link of links) {
      link.ariaCurrent = here.startsWith(link.pathname + link.hash) ? "page" : null;
    }
  };
  markCurrent();
  addEventListener("hashchange", markCurrent);
}

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || preferred) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}
