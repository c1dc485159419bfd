// "Why?", and submissions whose graphs grow while they run.

import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { LEGEND, NODE_STATES, STATUS, press, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("probe");

const why = (page, row) => page.locator(".tasks tr", { hasText: row }).getByText("Why?").click();

test("a task says what changed, old beside new, and shows its log as text", async (t) => {
  const { page } = await visit(t);
  const cypher = `CREATE (:Root {value: $nest.n})-[:SQUARED]->(s:Square)
    RETURN s.value AS value // <b>squared</b>`;
  const nest = "CREATE (:Note {text: $text})-[:BEFORE]->(n:Nest {n: $n, cypher: $cypher})";
  const text = (word) => `${"so ".repeat(200)}the ${word} fox${" and so on".repeat(50)}`;
  const submit = (n, word) =>
    run(page, nest, { params: JSON.stringify({ n, cypher, text: text(word) }) });
  await submit(3, "brown");
  await reads(page, STATUS, ["Succeeded"]);
  await submit(4, "green");
  await reads(page, LEGEND, ["Computed 2"]);

  await why(page, "SquareComputed");
  await reads(page, ".why tbody tr", ["input `root`, root.value 3 4"]);
  await page.locator(".why dd button").first().click();
  await reads(page, ".why del", ["3", "brown"]);
  await reads(page, ".why ins", ["4", "green"]);
  assert.equal(await page.locator(".why pre").textContent(), cypher);
  await press(page, "Close");

  await submit(4, "green");
  await why(page, "NestCached");
  await reads(page, ".why dt", ["Cached from"]);
});

/** Runs to a gate, after which an expansion adds `n` squares and waits at a second gate. */
async function expandLater(t, n) {
  const folder = await mkdtemp(path.join(tmpdir(), "gate-"));
  t.after(() => rm(folder, { recursive: true }));
  const [first, second] = ["first", "second"].map((name) => path.join(folder, name));
  const cypher = `FOREACH (n IN range(1, $nest.n) | CREATE (:Root {value: n})-[:SQUARED]->(:Square))
    CREATE (:Root {value: 7})-[:BEFORE]->(g:Gate {file: $nest.file}) RETURN g.value AS value`;
  const outer = `CREATE (:Root {value: 1})-[:BEFORE]->(:Gate {file: $first})
    -[:BEFORE]->(x:Nest {n: $n, file: $second, cypher: $cypher}) RETURN x.value`;
  const { page } = await visit(t);
  await run(page, outer, { params: JSON.stringify({ n, first, second, cypher }) });
  await reads(page, NODE_STATES, ["Given", "Computing", "Eligible"]);
  await writeFile(first, "");
  await reads(page, LEGEND, ["Computing 2", `Computed ${n + 1}`]);
  return { page, finish: () => writeFile(second, "") };
}

test("an expansion's nodes join the graph while it runs", async (t) => {
  const { page, finish } = await expandLater(t, 1);
  await reads(page, ".narration", ["8 nodes, 4 relationships"]);
  await reads(page, '.node[data-node="5"] .caption', ["1"]);
  await finish();
  await reads(page, ".answer", ["7"]);
  await reads(page, ".narration", ["8 nodes, 7 relationships"]);
});

test("a graph that an expansion makes large turns into groups", async (t) => {
  const { page, finish } = await expandLater(t, 200);
  await page.locator(".node.group").first().waitFor();
  await finish();
  await reads(page, ".answer", ["7"]);
  await reads(page, LEGEND, ["Computed 203"]);
  await reads(page, ".tasks footer span", ["1–20 of 203"]);
});
