// The shop's own page.

import assert from "node:assert/strict";
import { test } from "node:test";

import { press, reads } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("shop");

test("orders follow the stock, and purchases drive what is bought together", async (t) => {
  const { page, server } = await visit(t, "/pages/shop/");
  await reads(page, ".verdict", ["320.00 Can ship"]);
  await page.locator("#seed").selectOption("monitor");
  for (const name of ["monitor", "webcam", "webcam"]) await press(page, `Order: ${name}`);
  await press(page, "Place the order");
  await reads(page, "#together .name", ["Webcam"]);
  await reads(page, ".verdict", ["300.80 Can ship", "320.00 Can ship"]);

  await press(page, "webcam: 10 fewer");
  await reads(page, ".verdict", ["300.80 Short of stock", "320.00 Can ship"]);
  await reads(page, ".item.short", ["2 × webcam"]);
  await reads(page, "#work", ["Last update: 1 task computed, 0 cached"]);

  await press(page, "Ship 3455");
  await reads(page, ".verdict", ["300.80 Short of stock"]);
  await reads(page, ".quantity", ["13", "95", "4", "12", "0"]);

  const query = "MATCH (s:stock {key: '48930'}) SET s.quantity = 2, s.type = '<img src=x>'";
  await server.post("/v1/query", { query });
  await reads(page, ".verdict", ["300.80 Can ship"]);
  await reads(page, ".item", ["1 × monitor", "2 × <img src=x>"]);
  assert.equal(await page.locator("main img").count(), 0);
});

test("the page catches up after it has been out of sight", async (t) => {
  const { page, server } = await visit(t, "/pages/shop/");
  await reads(page, ".verdict", ["320.00 Can ship"]);
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  const dropped = page.waitForEvent("requestfailed", (it) => it.url().includes("/v1/watch"));
  await setHidden(true);
  await dropped;
  await server.post("/v1/query", { query: "MATCH (s:stock) SET s.quantity = 0" });
  await setHidden(false);
  await reads(page, ".verdict", ["320.00 Short of stock"]);
});
