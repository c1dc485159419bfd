// Applies a submission's transitions to its tasks: at once, or a beat at a time.

/** @import { Task, Transition } from "../api.js" */

const BEAT = 700;

export class Player {
  /** @type {Map<number, Task>} The tasks, as far as they have been played. */
  tasks = new Map();
  /** @type {Transition[]} The latest beat, in slow motion. */
  beat = [];
  isSlow = false;
  isPaused = false;

  /** @type {Transition[]} */
  #received = [];
  /**
   * What has not been played. The engine matches all tasks before it runs any, but reports them node
   * by node, so their first and second transitions have queues of their own. Those of an
   * expansion's tasks wait their turn.
   * @type {Transition[][]}
   */
  #queues = [[], [], []];
  /** @type {Map<number, number>} How many transitions of each task have been queued. */
  #queued = new Map();
  #hasBegun = false;
  #hasAll = false;
  #timer = 0;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Whether the last transition has been received and played. */
  get isOver() {
    return this.#hasAll && !this.#queues.some((queue) => queue.length > 0);
  }

  /** @param {Transition} event */
  receive(event) {
    this.#received.push(event);
    const earlier = this.#queued.get(event.taskId) ?? 0;
    this.#queued.set(event.taskId, earlier + 1);
    this.#hasBegun ||= earlier >= 2;
    this.#queues[this.#hasBegun ? 2 : earlier].push(event);
    this.#schedule();
  }

  /** Notes that no more will be received. */
  end() {
    this.#hasAll = true;
    this.#schedule();
  }

  /** Forgets everything, and returns what had been received. */
  reset() {
    this.tasks.clear();
    this.#queued.clear();
    this.#hasBegun = false;
    this.#queues = [[], [], []];
    this.beat = [];
    return this.#received.splice(0);
  }

  replay() {
    this.reset().forEach((event) => this.receive(event));
    [this.isSlow, this.isPaused] = [true, false];
    this.step();
  }

  /** @type {(isSlow: boolean, isPaused?: boolean) => void} */
  pace(isSlow, isPaused = false) {
    [this.isSlow, this.isPaused] = [isSlow, isPaused];
    this.stop();
    this.#schedule();
    this.#onChange();
  }

  /** Plays the next run of transitions into one state, or in real time all that have come. */
  step() {
    this.stop();
    this.beat = this.isSlow ? this.#nextBeat() : [];
    const events = this.isSlow ? this.beat : this.#queues.flatMap((queue) => queue.splice(0));
    for (const { taskId: id, task: name, node, state, reason } of events) {
      const transitions = [...(this.tasks.get(id)?.transitions ?? []), state];
      this.tasks.set(id, { id, name, node, state, reason, transitions });
    }
    if (events.length > 0 && !this.isOver) this.#schedule();
    this.#onChange();
  }

  stop() {
    clearTimeout(this.#timer);
    this.#timer = 0;
  }

  #nextBeat() {
    const [instantiated, matched, later] = this.#queues;
    if (instantiated.length > 0) return instantiated.splice(0);
    if (matched.length > 0) return matched.splice(0);
    const other = later.findIndex(({ state }) => state !== later[0].state);
    return later.splice(0, other < 0 ? later.length : other);
  }

  #schedule() {
    if (this.#timer || this.isPaused) return;
    const delay = this.isSlow && this.tasks.size > 0 ? BEAT : 30;
    this.#timer = setTimeout(() => this.step(), delay);
  }
}
