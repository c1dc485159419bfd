import assert from "node:assert/strict";
import { test } from "node:test";

import { VALUES, enter, open, press, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("calculator");

test("either graph is queried, as a table or a graph", async (t) => {
  const { page, server } = await visit(t, "/#/query");
  await server.post("/v1/submissions", { expression: "(2 + 3) * 4" });
  await enter(page, "MATCH (a)-[r]->(b {value: $n}) RETURN a, r, b, a.value AS n ORDER BY n", {
    params: '{"n": 20}',
  });
  await reads(page, "td:is(:first-child, :last-child)", [
    "(:Number {value: 4})",
    "4",
    "(:Number {value: 5})",
    "5",
  ]);

  await press(page, "Graph");
  await reads(page, VALUES, ["4", "20", "5"]);
  await reads(page, ".edge-label", ["MULTIPLIER", "MULTIPLICAND"]);
  await page.locator(".node").last().click();
  await page.getByRole("link", { name: "How was this made?" }).click();
  await reads(page, ".derivations strong", ["Addition"]);
  await page.goBack();
  await reads(page, VALUES, ["4", "20", "5"]);

  await press(page, "Table");
  await enter(page, "MATCH (:Task {name: 'Multiplication', state: 'Computed'})-->(n) RETURN n", {
    choice: "submissions",
  });
  await page.getByRole("link", { name: "value: 20" }).click();
  await reads(page, ".derivations strong", ["Multiplication"]);
});

test("every example runs", async (t) => {
  const { page, server } = await visit(t, "/#/query");
  await server.post("/v1/submissions", { expression: "(2 + 3) * 4" });
  const rows = ["4 rows", "1 row", "3 rows", "1 row"];
  await page.locator(".examples .chip").first().waitFor();
  const examples = await page.locator(".examples .chip").all();
  assert.equal(examples.length, rows.length);
  for (const [at, example] of examples.entries()) {
    await example.click();
    await reads(page, "main h2", [rows[at]]);
  }
});

test("an error comes with its excerpt, and many rows come in pages", async (t) => {
  const { page } = await visit(t, "/#/query", { refusals: [400] });
  await enter(page, "MATCH (n) RETURN m");
  assert.match(await page.locator(".problem pre").textContent(), /MATCH \(n\) RETURN m\n +\^/);

  await enter(
    page,
    "UNWIND range(1, 5000) AS n CREATE (a:Item {n: n})-[r:LIKES]->(a) RETURN a, r, n",
  );
  await press(page, "Next");
  await reads(page, ".problem, tbody tr:first-child td:last-child", ["26"]);
  await page.getByText("5,000 nodes created").waitFor();
  await press(page, "Graph");
  await reads(page, ".partial", ["Showing 120 of 5,000 nodes and 120 of 5,000 relationships."]);
});

test("a link fills the form in, and never runs", async (t) => {
  const { page } = await visit(t, `/#/query?q=${encodeURIComponent("CREATE (:Trap)")}`);
  assert.equal(await page.locator("#text").inputValue(), "CREATE (:Trap)");
  await enter(page, "MATCH (n) RETURN count(n)");
  await reads(page, "td", ["0"]);
});

test("markup is shown as text wherever it turns up", async (t) => {
  const { page } = await visit(t, "/#/query", { refusals: [400] });
  const markup = "<img src=x onerror=f()>";
  const shows = async (selector) => {
    await page.locator(selector, { hasText: markup }).first().waitFor();
    assert.equal(await page.locator("main img").count(), 0);
  };
  const name = `\`${markup}\``;
  await enter(
    page,
    `CREATE path = (a:${name} {${name}: '${markup}'})-[:${name}]->(a) RETURN path AS ${name}`,
  );
  for (const place of ["th", "td"]) await shows(place);
  await press(page, "Graph");
  await page.locator(".node").click();
  for (const place of [
    ".caption",
    ".overline",
    ".edge-label",
    ".panel h3",
    ".panel dt",
    ".panel dd",
  ])
    await shows(place);
  await page.getByRole("link", { name: "How was this made?" }).click();
  await shows("h2.value");

  await open(page, "Run");
  await enter(page, markup);
  await shows(".problem");
  await run(page, `CREATE (n:Number {value: '${markup}'}) RETURN n.value`, { choice: "cypher" });
  for (const place of [".answer", ".caption"]) await shows(place);
  await open(page, "History");
  await shows("td");
});
