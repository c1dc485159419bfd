import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGEND, VALUES, press, reads } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("calculator");

test("100,001 nodes are summarised, and any of them can be reached", async (t) => {
  const { page, server } = await visit(t);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  const expression = Array.from({ length: 50_001 }, (_, n) => n + 0.25).join("+");
  const { id } = await server.post("/v1/submissions", { expression, wait: false });
  await page.goto(`/#/run/${id}`);

  await reads(page, ".answer", ["1250037500.25"]);
  await reads(page, LEGEND, ["Computed 100,001", "NotEligible 250,000"]);
  const groups = ["Number × 50,001", "Addition × 16,666", "Addition × 16,667", "Addition × 16,667"];
  await reads(page, VALUES, groups);
  await reads(page, ".tasks footer span", ["1–20 of 350,001"]);

  await page.locator(".group").last().click();
  await press(page, "Node 100000");
  await reads(page, '[data-node="100000"] .caption', ["1250037500.25"]);
  await page.locator('[data-node="99996"]').click();
  await press(page, "Follow 2 more relationships");
  await page.locator('[data-node="99992"]').waitFor();
  assert.match(page.url(), /around=99996$/);
  await press(page, "Back to the summary");
  await reads(page, VALUES, groups);

  await page.getByLabel("Node", { exact: true }).fill("2");
  await reads(page, ".tasks tbody tr:has(a)", ["#2 Addition Computed (:Number {value: 1.5}) Why?"]);
  assert.ok((await page.locator("*").count()) < 1000);
  assert.deepEqual(
    requests.filter((url) => url.includes("/events")),
    [],
  );
});
