// What the tests of the main page do and look at.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { TIMEOUT } from "./harness.js";

/** Waits until `look` gives `expected`, and fails with the difference if it never does. */
export async function eventually(look, expected) {
  const deadline = Date.now() + TIMEOUT;
  let found = await look();
  while (!isDeepStrictEqual(found, expected) && Date.now() < deadline) {
    await sleep(50);
    found = await look();
  }
  assert.deepEqual(found, expected);
}

/** Waits until the elements that `selector` matches read as `expected`, ignoring their layout. */
export function reads(page, selector, expected) {
  const texts = async () =>
    (await page.locator(selector).allInnerTexts()).map((it) => it.replace(/\s+/g, " ").trim());
  return eventually(texts, expected);
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Fills the form of Run or Query in, and sends it. */
export async function enter(page, text, { choice, params } = {}) {
  await page.locator("#text").fill(text);
  if (choice) await page.locator("#choice").selectOption(choice);
  if (params) {
    if (await page.locator("#params").isHidden()) await page.getByText("Parameters").click();
    await page.locator("#params").fill(params);
  }
  await page.locator("#go").click();
}

/** Submits from the Run view, and waits until it shows that submission. */
export async function run(page, text, options) {
  const accepted = page.waitForResponse((response) => response.status() === 202);
  await enter(page, text, options);
  const { id } = await (await accepted).json();
  await page.locator(`[data-submission="${id}"]`).waitFor();
  return id;
}

/** Chooses a view in the navigation. */
export async function open(page, title) {
  await page.getByRole("navigation").getByRole("link", { name: title }).click();
  await page.locator(`main[data-view="${title.toLowerCase()}"]`).waitFor();
}

export const STATUS = ".outcome header .badge";
export const LEGEND = ".legend .badge:not(.idle)";
export const VALUES = ".node .caption";
export const NODE_STATES = ".node .badge";
