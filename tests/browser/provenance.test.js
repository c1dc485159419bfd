import { test } from "node:test";

import { VALUES, open, press, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("calculator");
const READ = ".derivations td:nth-child(2)";
const TITLE = "h2.value";

async function provenanceOf(page, expression) {
  await run(page, expression);
  await page.getByRole("link", { name: "How was this made?" }).click();
}

test("a result is walked back, with its derivations kept apart", async (t) => {
  const { page, server } = await visit(t);
  await server.post("/v1/submissions", { expression: "1 + 4" });
  await provenanceOf(page, "(1 + 4) * (2 + 3)");
  await reads(page, ".node.derivation", ["Multiplication", "Addition", "Addition"]);
  await reads(page, TITLE, ["(:Number {value: 25})"]);

  await page.getByRole("link", { name: ":Number 5", exact: true }).click();
  const pairs = [
    "AUGEND (:Number {value: 1}) ADDEND (:Number {value: 4})",
    "AUGEND (:Number {value: 2}) ADDEND (:Number {value: 3})",
  ];
  await reads(page, TITLE, ["(:Number {value: 5})"]);
  await page.reload();
  await reads(page, READ, pairs);
  await page.goBack();
  await reads(page, TITLE, ["(:Number {value: 25})"]);
});

test("a cycle ends", async (t) => {
  const { page } = await visit(t);
  await provenanceOf(page, "5 + 0");
  await reads(page, READ, [
    "only what was written on the node",
    "AUGEND (:Number {value: 5}) ADDEND (:Number {value: 0})",
  ]);
  await reads(page, VALUES, ["5", "0"]);
});

test("a hub's derivations come in pages", async (t) => {
  const { page, server } = await visit(t);
  for (let n = 1; n <= 11; n++) await server.post("/v1/submissions", { expression: `${n} - ${n}` });
  await open(page, "Provenance");
  await page.getByRole("link", { name: "(:Number {value: 0})" }).first().click();
  await reads(page, "main footer span", ["1–5 of 11"]);
  await press(page, "Next");
  await reads(page, "main footer span", ["6–10 of 11"]);
  await press(page, "Next");
  await reads(page, READ, ["MINUEND (:Number {value: 11}) SUBTRAHEND (:Number {value: 11})"]);
});

test("3 and 3.0 are different results", async (t) => {
  const { page, server } = await visit(t);
  await server.post("/v1/submissions", { expression: "1 + 2" });
  await provenanceOf(page, "6.0 / 2");
  await reads(page, TITLE, ["(:Number {value: 3.0})"]);
  await reads(page, ".derivations strong", ["Division"]);
});
