// The game's own page, played in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { browse } from "./harness.js";

const visit = browse("tictactoe");

async function open(t, options) {
  const { page, server } = await visit(t, "/pages/play/", options);
  const idle = () => page.locator("main[aria-busy=false]").waitFor();
  const press = async (name) => {
    await page.getByRole("button", { name, exact: true }).click();
    await idle();
  };
  const play = async (...cells) => {
    for (const cell of cells) {
      await page.locator(".cell").nth(cell).click({ force: true });
      await idle();
    }
  };
  const marks = () =>
    page.locator(".cell").evaluateAll((all) => all.map((it) => it.dataset.mark || ".").join(""));
  const texts = (selector) => page.locator(selector).allTextContents();
  const replies = page.getByRole("switch", { name: "The computer replies" });
  await idle();
  return { page, server, idle, press, play, marks, texts, replies };
}

test("a move is computed once, and links to its submission", async (t) => {
  const { page, press, play, marks, texts, replies } = await open(t);
  await replies.uncheck();
  await play(0, 3, 3, 1, 4, 2, 8);
  assert.equal(await marks(), "XXXOO....");
  assert.deepEqual(await texts("#status"), ["X wins"]);
  assert.equal(await page.locator(".cell.winning[data-mark=X]").count(), 3);
  assert.deepEqual(await texts("#moves .badge"), Array(5).fill("Computed"));
  assert.deepEqual(await texts("#totals"), ["5 of the game's 16,167 moves, on 6 boards"]);

  await press("Undo");
  assert.deepEqual([await marks(), await texts("#status")], ["XX.OO....", ["X to move"]]);
  assert.deepEqual((await texts("#advice td")).slice(0, 5), [
    "X2 top right",
    "Wins",
    "",
    "1",
    "100%",
  ]);

  await press("New game");
  await play(0, 4);
  assert.deepEqual(await texts("#moves .badge"), ["Cached", "Computed"]);
  const opened = page.context().waitForEvent("page");
  await page.locator("#moves a").first().click();
  await (await opened).getByRole("row", { name: /PlaceMark.*Cached/ }).waitFor();
});

test("the computer blocks a line on which it has seen a win", async (t) => {
  const { press, play, marks, replies } = await open(t);
  await replies.uncheck();
  await play(0, 3, 1, 4, 2);
  await press("New game");
  await play(2, 7);
  await replies.check();
  await play(0);
  assert.equal(await marks(), "XOX....O.");
  await press("Undo");
  assert.equal(await marks(), "..X....O.");
});

test("random games turn ignorance into certainty", async (t) => {
  const { page, press, play, marks, texts, replies } = await open(t);
  await replies.uncheck();
  await play(0, 4, 8, 2, 6);
  const outlooks = () => texts("#advice td:nth-child(2)");
  assert.deepEqual(await outlooks(), Array(4).fill("Unknown"));

  // No move from here is rarer than one game in 24, so a thousand games find them all.
  await press("Play at random");
  assert.deepEqual(await texts("#practice"), ["Played 1,000 of 1,000 random games."]);
  assert.deepEqual(await outlooks(), Array(4).fill("Loses"));
  assert.deepEqual(await texts("#advice td:nth-child(5)"), Array(4).fill("100%"));
  await press("Play the best move");
  assert.match(await marks(), /^X\.O(OO\.X\.|\.O\.XO)X$/);
  await press("Play the best move");
  assert.deepEqual(await texts("#status"), ["X wins"]);

  const file = new URL("../../demos/tictactoe/page/recommend.cypher", import.meta.url);
  assert.equal(await page.locator("#query").textContent(), readFileSync(file, "utf8"));
  await press("Undo");
  await page.goto(await page.getByRole("link", { name: "Open in Query" }).getAttribute("href"));
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.getByRole("row", { name: /X[37] 1\.0 win/ }).waitFor();
});

test("it is played by keyboard, on a narrow dark screen", async (t) => {
  const viewport = { width: 375, height: 700 };
  const { page, idle, marks, replies } = await open(t, { colorScheme: "dark", viewport });
  await replies.uncheck();
  const keys = ["Shift+Tab", "Enter", "ArrowUp", "ArrowLeft", "Space", "ArrowUp", "Enter"];
  for (const key of keys) await page.keyboard.press(key);
  await idle();
  assert.equal(await marks(), "O...X.X..");
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "bottom left, X");
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

test("a move that does not reach the server is reported, and can be tried again", async (t) => {
  const { page, play, marks, replies } = await open(t, { refusals: [503] });
  await replies.uncheck();
  const refuse = (route) => route.fulfill({ status: 503, json: { error: "it is stopping" } });
  await page.route(/submissions/, refuse, { times: 1 });
  await play(4);
  assert.deepEqual(
    [await page.getByRole("alert").textContent(), await marks()],
    ["it is stopping", "........."],
  );
  await play(4);
  assert.deepEqual([await page.getByRole("alert").count(), await marks()], [0, "....X...."]);
});

test("the main page leads to the game, and its examples run", async (t) => {
  const { page, server } = await visit(t);
  const { examples } = await (await fetch(`${server.url}/v1/site`)).json();
  const statuses = [];
  for (const expression of examples) {
    statuses.push((await server.post("/v1/submissions", { expression })).status);
  }
  assert.deepEqual(statuses, ["Succeeded", "Succeeded", "Failed"]);
  await page.getByRole("link", { name: "Play" }).click();
  await page.getByText("X to move").waitFor();
});
