// The game, as the server plays it. The rules are in its tasks; nothing here knows what wins.

import { query, request, submissionPath, submit } from "/assets/api.js";
import { objects } from "/assets/values.js";

/**
 * @typedef {object} Position
 * @property {number[]} board Nine cells, row by row: 0 is empty, 1 is X and 2 is O.
 * @property {"ONGOING" | "WIN_X" | "WIN_O" | "DRAW"} state
 * @property {number[]} winning The cells of the winner's line.
 *
 * @typedef {Position & {move: string, submission: string, taskState: string}} Turn
 *
 * @typedef {object} Advice A row of recommend.cypher.
 * @property {string} move
 * @property {number} score
 * @property {"win" | "draw" | "loss" | null} certain
 * @property {number} games
 * @property {number} known
 */

/** @type {Position} */
export const START = { board: Array(9).fill(0), state: "ONGOING", winning: [] };
export const MARKS = ["", "X", "O"];
export const LEGAL_MOVES = 16_167;

const WINNING = "MATCH (b:Board {value: $board}) RETURN b.winningPositions";
const TOTALS = `
  RETURN COUNT { (:Board) } AS boards,
         COUNT { MATCH (b:Board)-[m:NEXT_MOVE]->() RETURN DISTINCT b, m.value } AS moves`;
const PLAY_EACH = `
  UNWIND $turns AS turn
  CREATE (:Board {value: turn.board})-[:NEXT_MOVE {value: turn.move}]->(new:Board)
  RETURN new.value AS board, new.state AS state`;

export const RECOMMEND = await (await fetch(new URL("recommend.cypher", import.meta.url))).text();

/** @param {number[]} board */
export function markToMove(board) {
  return freeCells(board).length % 2 ? "X" : "O";
}

/** @param {string} move */
export function cellOf(move) {
  return Number(move[1]);
}

/**
 * @param {number[]} board
 * @param {number} cell
 * @returns {Promise<Turn>}
 */
export async function play(board, cell) {
  const move = markToMove(board) + cell;
  const outcome = await submit(JSON.stringify({ board, move }));
  const [{ value, state }] = rowsOf(outcome);
  /** @type {{tasks: import("/assets/api.js").Task[]}} */
  const { tasks } = await request(submissionPath(outcome.id, "tasks"));
  const placed = tasks.find((task) => task.name === "PlaceMark" && task.state !== "NotEligible");
  const winning = (await query(WINNING, { params: { board: value } })).rows[0][0];
  const taskState = placed?.state ?? outcome.status;
  return { board: value, state, winning, move, submission: outcome.id, taskState };
}

/**
 * Plays games at random from `board` to their end, side by side: one submission for each round.
 * @param {number[]} board
 * @param {number} games
 */
export async function playAtRandom(board, games) {
  let boards = Array.from({ length: games }, () => board);
  while (boards.length > 0) {
    const turns = boards.map((board) => ({
      board,
      move: markToMove(board) + anyOf(freeCells(board)),
    }));
    const reached = rowsOf(await submit(PLAY_EACH, { parser: "cypher", params: { turns } }));
    boards = reached.filter((row) => row.state === "ONGOING").map((row) => row.board);
  }
}

/**
 * Every legal move, the best first.
 * @param {Position} position
 */
export async function recommend({ board, state }) {
  if (state !== "ONGOING") return [];
  return /** @type {Advice[]} */ (objects(await query(RECOMMEND, { params: { board } })));
}

/**
 * The moves that share the highest score.
 * @param {Advice[]} advice
 */
export function bestOf(advice) {
  return advice.filter(({ score }) => score === advice[0].score);
}

/** How much Experience holds. */
export async function totals() {
  const [[boards, moves]] = (await query(TOTALS)).rows;
  return { boards: Number(boards), moves: Number(moves) };
}

/**
 * @template T
 * @param {T[]} choices
 */
export function anyOf(choices) {
  return choices[Math.floor(Math.random() * choices.length)];
}

/** @param {number[]} board */
function freeCells(board) {
  return [...board.keys()].filter((cell) => board[cell] === 0);
}

/** @param {import("/assets/api.js").Outcome} outcome */
function rowsOf(outcome) {
  if (outcome.status === "Succeeded") return objects(outcome);
  throw new Error(outcome.errors[0] ?? `The submission was ${outcome.status.toLowerCase()}.`);
}
