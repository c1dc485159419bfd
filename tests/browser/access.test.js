// The page by keyboard, in the dark, in a narrow window, behind a token, and under its policy.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually, open, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("calculator");

async function tabTo(page, selector) {
  await page.locator(selector).first().waitFor();
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    const focused = page.locator(`${selector}:focus`);
    if ((await focused.count()) === 0) continue;
    assert.equal(await focused.evaluate((it) => getComputedStyle(it).outlineStyle), "solid");
    return;
  }
  assert.fail(`Tab does not reach ${selector}`);
}

const transform = (page) =>
  page.locator(".drawing").evaluate((it) => {
    const { a: scale, e: x } = new DOMMatrix(it.style.transform);
    return { scale, x: Math.round(x) };
  });

test("the keyboard alone goes from an expression to its provenance", async (t) => {
  const { page } = await visit(t);
  await tabTo(page, "#text");
  await page.keyboard.type("(2 + 3) * 4\n");
  await reads(page, ".answer", ["20"]);
  assert.equal(await page.locator("#text:focus").count(), 1);

  await tabTo(page, ".node");
  await reads(page, ".node:focus .caption", ["20"]);
  const fitted = await transform(page);
  await page.keyboard.press("Shift+ArrowLeft");
  assert.equal((await transform(page)).x, fitted.x + 80);
  await page.keyboard.press("+");
  assert.ok((await transform(page)).scale > fitted.scale);
  await page.keyboard.press("0");
  assert.deepEqual(await transform(page), fitted);

  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Enter");
  const value = await page.locator(".node:focus .caption").innerText();
  assert.ok(["4", "5"].includes(value));
  await reads(page, ".panel dd", [value]);
  await page.keyboard.press("Escape");
  await page.locator(".panel").waitFor({ state: "hidden" });
  await page.keyboard.press("Space");
  await tabTo(page, "#made");
  await page.keyboard.press("Enter");
  await reads(page, "h2.value", [`(:Number {value: ${value}})`]);
  assert.equal(await page.locator("main:focus").count(), 1);
});

test("a graph is dragged and zoomed by pointer", async (t) => {
  const { page } = await visit(t);
  await run(page, "2 + 3");
  await reads(page, ".answer", ["5"]);
  const [before, { x, y }] = [await transform(page), await page.locator(".viewport").boundingBox()];
  await page.mouse.move(x + 10, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 60, y + 10);
  await page.mouse.up();
  assert.equal((await transform(page)).x, before.x + 50);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 100);
  await eventually(async () => (await transform(page)).scale < before.scale, true);
});

test("the colours follow the system, until they are switched", async (t) => {
  const { page } = await visit(t, "/", { colorScheme: "dark" });
  const isDark = () =>
    page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  await eventually(isDark, true);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  await page.reload();
  await eventually(isDark, false);
});

test("no view is wider than a narrow window", async (t) => {
  const { page } = await visit(t, "/", { viewport: { width: 360, height: 740 } });
  await run(page, "(2 + 3) * 4");
  await reads(page, ".answer", ["20"]);
  const fits = async () =>
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await fits();
  await page.getByRole("link", { name: "How was this made?" }).click();
  await page.locator(".derivations").waitFor();
  await fits();
  for (const view of ["History", "Query", "Tasks"]) {
    await open(page, view);
    await fits();
  }
});

test("a token is given as the browser's password", async (t) => {
  const password = "a-token-for-this-test-only";
  const { page } = await visit(t, "/", {
    flags: ["--token", password],
    httpCredentials: { username: "", password },
  });
  await run(page, "6 * 7");
  await reads(page, ".node .badge", ["Computed", "Computed", "Computed"]);
});

test("files are validated, and come with a strict policy", async (t) => {
  const { page } = await visit(t);
  for (const path of ["/", "/assets/main.js"]) {
    const headers = (await page.request.get(path)).headers();
    assert.match(headers["content-security-policy"], /^default-src 'self';/);
    assert.doesNotMatch(headers["content-security-policy"], /unsafe/);
    const again = await page.request.get(path, { headers: { "if-none-match": headers.etag } });
    assert.equal(again.status(), 304);
  }
  assert.equal((await page.request.get("/assets/nothing.js")).status(), 404);
});

test("the page's own routes are documented, and refuse bad input", async (t) => {
  const { page, server } = await visit(t);
  const { paths } = await (await page.request.get("/openapi.json")).json();
  for (const path of ["/v1/site", "/v1/layout", "/v1/provenance", "/v1/submissions/{id}/graph"]) {
    assert.ok(paths[path], path);
  }
  const node = { width: 1, height: 1 };
  await assert.rejects(
    server.post("/v1/layout", { nodes: [node], edges: [{ from: 0, to: 1 }] }),
    /edge 0 names a node/,
  );
  await assert.rejects(
    server.post("/v1/layout", { nodes: Array(201).fill(node), edges: [] }),
    /the limits are 200/,
  );
  await assert.rejects(server.post("/v1/provenance", {}), /one of `node`, `record`/);
  await assert.rejects(server.post("/v1/provenance", { node: "12345" }), /no such node/);
});
