// The bucket browser and the neighbourhood viewer, on the shop's data.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually, open, press, reads } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("shop");
const MARKUP = '<img src=x onerror="document.title=1"></textarea><b>bold</b>';

const put = (server, path, body, type = "application/json") =>
  fetch(server.url + path, { method: "PUT", headers: { "content-type": type }, body });
const get = async (server, path) => (await fetch(server.url + path)).text();
const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();
const TITLE = ".entry-card h2";

test("an entry is created, edited and deleted, and its markup stays text", async (t) => {
  const { page, server } = await visit(t, "/#/buckets?bucket=notes", { refusals: [412] });
  const key = "<b>a/b? +</b>";
  const path = `/example/notes/${encodeURIComponent(key)}`;
  await page.getByLabel("Key", { exact: true }).fill(key);
  await page.getByLabel("Value").fill(MARKUP);
  await page.getByLabel("Format").selectOption("Text");
  await page.getByLabel("Seconds to live").fill("3600");
  await press(page, "Create");
  await reads(page, TITLE, [`notes/${key}`]);
  await reads(page, ".buckets [aria-current]", ["notes 1"]);
  assert.equal(await page.getByLabel("Value").inputValue(), MARKUP);
  assert.equal(await get(server, path), MARKUP);
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.ok(Number(await page.getByLabel("Seconds to live").inputValue()) > 3000);

  await put(server, `${path}?ttl=3600`, "theirs\r\n", "text/html");
  await page.getByLabel("Value").fill("mine");
  await press(page, "Save");
  await page.getByRole("alert").getByText("has changed since you opened it").waitFor();
  assert.equal(await get(server, path), "theirs\r\n");

  await press(page, "Reload");
  await eventually(() => page.getByLabel("Value").inputValue(), "theirs\n");
  await page.getByLabel("Value").fill("theirs\nmine");
  await page.keyboard.press("Control+Enter");
  await reads(page, ".entry-card [role=status]", ["Saved"]);
  assert.equal(await get(server, path), "theirs\r\nmine");
  assert.equal(await page.getByLabel("Format").inputValue(), "text/html");
  assert.ok(Number(await page.getByLabel("Seconds to live").inputValue()) > 3000);

  page.once("dialog", (dialog) => dialog.accept());
  await press(page, "Delete");
  await reads(page, ".keys .empty", ["No keys."]);
  assert.equal((await fetch(server.url + path)).status, 404);
});

test("keys come by prefix and in pages, and references are links", async (t) => {
  const { page, server } = await visit(t);
  await server.post("/v1/query", {
    query: "UNWIND range(100, 124) AS n CREATE (:many {key: 'k' + n})",
  });
  await open(page, "Buckets");
  await follow(page, "many 25");
  await follow(page, "Next");
  await reads(page, ".keys li", ["k120", "k121", "k122", "k123", "k124"]);
  await page.getByLabel("Prefix").fill("k103");
  await reads(page, ".keys li", ["k103"]);

  await follow(page, "order 2");
  await follow(page, "3455");
  await reads(page, ".references dd", ["customer/ibm (absent)", "stock/32323 stock/39494"]);
  await follow(page, "stock/39494");
  await reads(page, TITLE, ["stock/39494"]);

  await put(server, "/example/many?key=..", "dots", "text/plain");
  await page.goto("/#/buckets?bucket=many&key=..");
  await eventually(() => page.getByLabel("Value").inputValue(), "dots");
});

test("a neighbourhood shows weights and degrees, and moves to the chosen node", async (t) => {
  const { page, server } = await visit(t, "/#/neighbourhood");
  const edges = [
    { tail: "a", head: "b", weight: 2.5 },
    { tail: "a", head: "c", weight: 0.1 },
    { tail: "b", head: MARKUP, weight: 1 },
  ];
  await put(server, "/v1/edges", JSON.stringify({ edges }));
  const sorted = (selector) => async () => (await page.locator(selector).allInnerTexts()).sort();
  await page.getByLabel("Key", { exact: true }).fill("a");
  await page.keyboard.press("Enter");
  await eventually(sorted(".edge-label"), ["LINK 0.1", "LINK 1", "LINK 2.5"]);
  assert.equal(await page.locator("main img, main b").count(), 0);

  await page.getByLabel("Steps").fill("1");
  await page.getByLabel("Heaviest").fill("1");
  await press(page, "Look");
  await reads(page, ".node", [":Vertex a 0 in · 2 out", ":Vertex b 1 in · 1 out"]);
  await page.locator(".node.root").focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await reads(page, ".node .caption", ["b", "a"]);

  await page.goto("/#/neighbourhood?bucket=order&key=3455");
  await eventually(sorted(".node .caption"), ["32323", "3455", "39494"]);

  await server.post("/v1/submissions", { expression: "3455" });
  const copy = "MATCH (n:Snapshot {bucket: 'price', key: '32323'}) RETURN toString(id(n))";
  const { rows } = await server.post("/v1/query", { query: copy });
  await page.goto(`/#/provenance/${rows[0][0]}`);
  await page.locator("main").getByRole("link", { name: "Neighbourhood" }).click();
  await reads(page, "[data-view=neighbourhood] .node .overline:has-text('Total')", [":Total"]);
});
