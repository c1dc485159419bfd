// Waiting: for a while, or for a server that is restarting.

import { Unavailable } from "./api.js";
import { problem } from "./parts/messages.js";

const RETRY = 1000;

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Tries `work` for as long as the server is unavailable, and says so in `place` meanwhile.
 * @template T
 * @param {HTMLElement} place
 * @param {() => Promise<T>} work It must be safe to repeat, and reject once it is no longer wanted.
 */
export async function patiently(place, work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      const message = problem(error);
      if (!place.hasChildNodes()) place.append(message);
      await pause(RETRY);
      message.remove();
    }
  }
}
