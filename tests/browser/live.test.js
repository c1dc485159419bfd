// The probe's Gate task holds a submission open until a file exists.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { LEGEND, NODE_STATES, STATUS, VALUES, press, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("probe");

const SQUARES = `UNWIND range(1, $n) AS n
  CREATE (:Root {value: n + 2})-[:SQUARED]->(s:Square) WITH s ORDER BY n LIMIT 1
  CREATE (s)-[:BEFORE]->(g:Gate {file: $file}) RETURN g.value`;

async function runToTheGate(t, n, options) {
  const folder = await mkdtemp(path.join(tmpdir(), "gate-"));
  t.after(() => rm(folder, { recursive: true }));
  const file = path.join(folder, "open");
  const { page } = await visit(t, "/", options);
  await run(page, SQUARES, { params: JSON.stringify({ n, file }) });
  await reads(page, LEGEND, ["Computing 1", `Computed ${n}`]);
  await reads(page, STATUS, ["Running"]);
  return { page, open: () => writeFile(file, "") };
}

test("a running submission's graph changes as its tasks end", async (t) => {
  const { page, open } = await runToTheGate(t, 1);
  await reads(page, NODE_STATES, ["Given", "Computed", "Computing"]);
  await reads(page, VALUES, ["3", "9", "?"]);
  await open();
  await reads(page, VALUES, ["3", "9", "9"]);
  await reads(page, ".answer", ["9"]);
});

test("the counts of a large one are live too", async (t) => {
  const { page, open } = await runToTheGate(t, 200);
  await reads(page, ".tally", ["200 Given", "200 Computed", "1 Computing"]);
  await open();
  await reads(page, ".tally", ["200 Given", "200 Computed", "1 Computed"]);
  await reads(page, ".answer", ["9"]);
});

test("a running submission can be cancelled", async (t) => {
  const { page } = await runToTheGate(t, 1);
  await press(page, "Cancel");
  await reads(page, STATUS, ["Cancelled"]);
  await reads(page, NODE_STATES, ["Given", "Computed", "Aborted"]);
});

test("a derivation with many inputs lists a few, and links to the rest", async (t) => {
  const { page } = await visit(t);
  const gather =
    "CREATE (w:Whole) FOREACH (n IN range(1, 500) | CREATE (:Part {value: n})-[:PART_OF]->(w)) RETURN size(w.values)";
  await run(page, gather);
  await page.getByRole("link", { name: "How was this made?" }).click();
  await page.getByRole("link", { name: "and 492 more" }).click();
  await page.locator('main[data-view="query"] #go').click();
  await reads(page, "main h2", ["500 rows"]);
});

test("a page that is watching outlasts a server that is away for a moment", async (t) => {
  const { page, open } = await runToTheGate(t, 1, { refusals: [503] });
  await page.route("**/graph?*", (route) =>
    route.fulfill({ status: 503, json: { error: "away" } }),
  );
  await reads(page, ".problem", ["away"]);
  await open();
  await page.unrouteAll();
  await reads(page, VALUES, ["3", "9", "9"]);
  await reads(page, ".problem, .answer", ["9"]);
});
