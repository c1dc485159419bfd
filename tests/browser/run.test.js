import assert from "node:assert/strict";
import { test } from "node:test";

import { LEGEND, NODE_STATES, STATUS, VALUES, enter, open, press, reads, run } from "./actions.js";
import { browse } from "./harness.js";

const visit = browse("calculator");

test("a result is computed, then cached", async (t) => {
  const { page } = await visit(t);
  await run(page, "(2 + 3) * 4");
  await reads(page, ".answer", ["20"]);
  await reads(page, VALUES, ["2", "3", "5", "4", "20"]);
  await reads(page, LEGEND, ["Computed 5", "NotEligible 10"]);
  await reads(page, ".edge-label", ["AUGEND", "ADDEND", "MULTIPLICAND", "MULTIPLIER"]);

  await press(page, "(1 + 4) * 4");
  await reads(page, NODE_STATES, ["Computed", "Cached", "Computed", "Cached", "Cached"]);
  await reads(page, LEGEND, ["Computed 2", "Cached 3", "NotEligible 10"]);

  await page.goBack();
  await page.reload();
  await reads(page, LEGEND, ["Computed 5", "NotEligible 10"]);
  assert.equal(await page.locator("#text").inputValue(), "(2 + 3) * 4");
});

test("a failure names its cause, in the outcome and in the table of tasks", async (t) => {
  const { page } = await visit(t);
  await run(page, "1/0 + 2*3");
  await reads(page, STATUS, ["Failed"]);
  await reads(page, ".outcome .problem", [
    "Division aborted on node 2 (:Number): division by zero",
  ]);
  await reads(page, VALUES, ["1", "0", "no value", "2", "3", "6", "no value"]);

  await reads(page, ".tasks footer span", ["1–20 of 22"]);
  await press(page, "Next");
  await reads(page, ".tasks footer span", ["21–22 of 22"]);
  await page.getByLabel("State", { exact: true }).selectOption("Aborted");
  await reads(page, ".tasks tbody tr", ["#2 Division Aborted division by zero Why?"]);

  await press(page, "Show node 2");
  await reads(page, ".panel li:first-child", ["Division Aborted division by zero"]);
  await page.getByLabel("State", { exact: true }).selectOption("");
  await page.getByLabel("Node", { exact: true }).fill("5");
  await reads(page, ".tasks tbody tr:has(a)", [
    "#5 Multiplication Computed (:Number {value: 6}) Why?",
  ]);
});

test("bad input is explained where it was entered", async (t) => {
  const { page } = await visit(t, "/", { refusals: [400, 404] });
  await enter(page, "2 * (3 + )");
  assert.match(await page.locator(".problem pre").textContent(), /^ {2}2 \* \(3 \+ \)\n {11}\^/);
  await enter(page, "1", { params: "[1]" });
  await page.getByText("The parameters cannot be read: expected an object").waitFor();
  await page.goto("/#/run/00ff");
  await page.getByText("there is no submission").waitFor();
});

test("parameters and answers keep their type and every digit", async (t) => {
  const { page } = await visit(t);
  const params = '{"big": 9007199254740993, "whole": 1.0, "map": {"$int": "7"}}';
  await run(page, "RETURN $big + 2 AS big, $whole AS whole, $map AS map", {
    choice: "cypher",
    params,
  });
  await reads(page, ".outcome td", ["9007199254740995", "1.0", "{`$int`: '7'}"]);
});

test("slow motion shows every state in turn, and no value before its task ends", async (t) => {
  const { page } = await visit(t);
  await page.getByRole("switch", { name: "Slow motion" }).check();
  await page.evaluate(() => {
    window.seen = [];
    new MutationObserver(() => {
      const node = document.querySelector('[data-node="4"]');
      const parts = [node?.dataset.state, node?.querySelector(".caption")?.textContent];
      const now = [...parts, document.querySelector(".answer")?.textContent]
        .filter(Boolean)
        .join(" ");
      if (node && now !== window.seen.at(-1)) window.seen.push(now);
    }).observe(document.body, { subtree: true, childList: true });
  });
  const lifecycle = async (ending) => {
    await reads(page, ".answer", ["20"]);
    const seen = await page.evaluate(() => window.seen.splice(0));
    assert.deepEqual(seen.slice(seen.indexOf("Instantiated ?")), [
      "Instantiated ?",
      "Eligible ?",
      "Fireable ?",
      ...ending,
    ]);
  };
  await run(page, "(2 + 3) * 4");
  await lifecycle(["Computing ?", "Computed 20 20"]);
  await run(page, "(2 + 3) * 4");
  await lifecycle(["Cached 20 20"]);
});

test("a past submission can be stepped through and replayed", async (t) => {
  const { page, server } = await visit(t);
  const { id } = await server.post("/v1/submissions", { expression: "2 + 3" });
  await page.goto(`/#/run/${id}`);
  await reads(page, ".answer", ["5"]);

  await press(page, "Step");
  await reads(page, LEGEND, ["Instantiated 8"]);
  await reads(page, VALUES, ["?", "?", "?"]);
  await reads(page, ".answer, .tasks a", []);
  await press(page, "Step");
  await reads(page, LEGEND, ["Eligible 4", "NotEligible 4"]);
  await reads(page, ".narration", ["4 tasks are Eligible: the task's input patterns match."]);
  await press(page, "Resume");
  await reads(page, ".answer", ["5"]);

  await press(page, "Replay slowly");
  await reads(page, ".answer", []);
  await reads(page, ".answer", ["5"]);
});

test("the history lists submissions as they come, a page at a time", async (t) => {
  const { page, server } = await visit(t, "/#/history");
  await page.getByText("Nothing here yet").waitFor();
  for (let n = 0; n < 27; n++) await server.post("/v1/submissions", { expression: `6 / ${n}` });
  await reads(page, "tbody tr:first-child a", ["6 / 26"]);

  await page.getByRole("link", { name: "Older" }).click();
  await reads(page, "tbody td:nth-child(-n + 2)", ["Succeeded", "6 / 1", "Failed", "6 / 0"]);
  await page.getByRole("link", { name: "6 / 1" }).click();
  await reads(page, ".answer", ["6"]);
});

test("the service's tasks are described", async (t) => {
  const { page } = await visit(t);
  await open(page, "Tasks");
  const text = await page.getByRole("region", { name: "Division" }).innerText();
  assert.match(text, /\(b:Number\)-\[s:DIVISOR\]->\(result\)\s+fires when b\.taskId IS NOT NULL/);
  assert.equal(await page.locator(".specs section").count(), 6);
});
