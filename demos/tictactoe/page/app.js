// The page: one game, and the controls that change it.

import { fill, h } from "/assets/dom.js";
import { showHeader } from "/assets/header.js";
import { link } from "/assets/links.js";
import { badge, reportIn } from "/assets/parts/messages.js";
import { count, duration, number } from "/assets/text.js";

import { adviceTable } from "./advice.js";
import { createBoard } from "./board.js";
import * as game from "./game.js";
import { moveName } from "./words.js";

/** @import { Advice, Turn } from "./game.js" */

const RESULTS = { WIN_X: "X wins", WIN_O: "O wins", DRAW: "A draw" };
/** Random games are played in this many batches, and the advice is renewed after each. */
const BATCHES = 10;

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const replies = /** @type {HTMLInputElement} */ (part("replies"));
const gameCount = /** @type {HTMLSelectElement} */ (part("games"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @type {(Turn & {isReply: boolean})[]} */
const turns = [];
const position = () => turns.at(-1) ?? game.START;
/** @type {Advice[]} */
let advice = [];
let queue = Promise.resolve();
let unfinished = 0;
let isPractising = false;

const drawBoard = createBoard(part("board"), (cell) => act(() => choose(cell)));
part("best").onclick = () => act(() => advice.length > 0 && choose(bestCell()));
part("undo").onclick = () => act(() => rewind(turns.findLastIndex((turn) => !turn.isReply)));
part("restart").onclick = () => act(() => rewind(0));
part("practise").onclick = () => (isPractising ? (isPractising = false) : act(practise));
const lines = game.RECOMMEND.split(/(\/\/.*)/);
fill(
  part("query"),
  lines.map((text, at) => (at % 2 ? h("span", { class: "muted" }, text) : text)),
);
act(() => Promise.all([showHeader(), refresh()]));

/**
 * Runs `action` after those before it, so that none sees a board that is about to change.
 * @param {() => unknown} action
 */
function act(action) {
  isPractising = false;
  unfinished += 1;
  main.ariaBusy = "true";
  queue = queue.then(async () => {
    fill(part("problem"));
    try {
      await action();
    } catch (error) {
      reportIn(part("problem"))(error);
    }
    unfinished -= 1;
    main.ariaBusy = String(unfinished > 0);
  });
}

/** @param {number} cell */
async function choose(cell) {
  if (position().state !== "ONGOING" || position().board[cell] !== 0) return;
  await move(cell, false);
  if (replies.checked && advice.length > 0) await move(bestCell(), true);
}

function bestCell() {
  return game.cellOf(game.anyOf(game.bestOf(advice)).move);
}

/**
 * @param {number} cell
 * @param {boolean} isReply
 */
async function move(cell, isReply) {
  turns.push({ ...(await game.play(position().board, cell)), isReply });
  await refresh();
}

/** @param {number} length */
function rewind(length) {
  turns.splice(length);
  return refresh();
}

async function practise() {
  const games = Number(gameCount.value);
  const { board } = position().state === "ONGOING" ? position() : game.START;
  const batch = games / BATCHES;
  isPractising = true;
  part("practise").textContent = "Stop";
  try {
    for (let played = batch; played <= games && isPractising; played += batch) {
      await game.playAtRandom(board, batch);
      await consult();
      part("practice").textContent = `Played ${number(played)} of ${number(games)} random games.`;
    }
  } finally {
    isPractising = false;
    part("practise").textContent = "Play at random";
  }
}

/** Shows the game at once, and the advice when it comes. */
function refresh() {
  const { board, state } = position();
  advice = [];
  drawBoard(position(), advice);
  const status = state === "ONGOING" ? `${game.markToMove(board)} to move` : RESULTS[state];
  part("status").textContent = status;
  part("parameter").textContent = `$board = [${board.join(", ")}]`;
  const params = JSON.stringify({ board });
  part("open-query").setAttribute("href", link("query", { q: game.RECOMMEND, params }));
  part("best").ariaDisabled = String(state !== "ONGOING");
  part("undo").ariaDisabled = String(turns.length === 0);
  part("moves").hidden = turns.length === 0;
  part("no-moves").hidden = turns.length > 0;
  fill(part("moves"), turns.map(turnItem));
  return consult();
}

/** Asks Experience what it knows now. */
async function consult() {
  const start = performance.now();
  advice = await game.recommend(position());
  const took = `Answered in ${duration(performance.now() - start)}`;
  part("took").textContent = advice.length > 0 ? took : "";
  drawBoard(position(), advice);
  fill(part("advice"), adviceTable(advice));

  const { boards, moves } = await game.totals();
  const rest = ` of the game's ${number(game.LEGAL_MOVES)} moves, on ${count(boards, "board")}`;
  fill(part("totals"), h("strong", {}, number(moves)), rest);
  part("known").setAttribute("value", String(moves / game.LEGAL_MOVES));
}

/** @param {Turn} turn */
function turnItem({ move, submission, taskState }) {
  // A tab of its own keeps the game in this one.
  const opens = { href: link(`run/${submission}`), target: "_blank" };
  return h("li", {}, h("a", opens, moveName(move), badge(taskState)));
}
