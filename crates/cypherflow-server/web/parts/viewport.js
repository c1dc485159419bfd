// Pans and zooms a drawing: by pointer, by Ctrl and the wheel, by buttons and by keys.

import { h } from "../dom.js";
import { icon } from "../icons.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Box Its `x` and `y` are its centre. */

const MARGIN = 28;
/** A drawing that would only fit below this scale opens on a part of itself instead. */
const LEGIBLE = 0.6;
const ZOOM_STEP = 1.3;
const PAN_STEP = 80;

/** @type {Record<string, [number, number]>} */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** @param {string} label */
export function createViewport(label) {
  let [x, y, scale] = [0, 0, 1];
  let size = { width: 0, height: 0 };
  /** @type {Box | undefined} */
  let subject;
  let isMoved = false;
  let room = "";

  const content = h("div", { class: "drawing" });
  /** @type {(name: string, text: string, onclick: () => void) => HTMLElement} */
  const button = (name, text, onclick) =>
    h("button", { "aria-label": text, title: text, onclick }, icon(name));
  const element = h(
    "div",
    {
      class: "viewport",
      role: "group",
      "aria-label": label,
      "aria-description":
        "Arrow keys move between nodes, and pan with Shift. Plus and minus zoom; 0 fits.",
    },
    content,
    h(
      "div",
      { class: "zoom" },
      button("plus", "Zoom in", () => zoom(ZOOM_STEP)),
      button("minus", "Zoom out", () => zoom(1 / ZOOM_STEP)),
      button("fit", "Fit to the window", fit),
    ),
  );

  /** @type {(dx: number, dy: number, isByHand?: boolean) => void} */
  function pan(dx, dy, isByHand = true) {
    [x, y, isMoved] = [x + dx, y + dy, isByHand];
    content.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  /** @param {number} factor */
  function zoom(factor, atX = element.clientWidth / 2, atY = element.clientHeight / 2) {
    const ratio = Math.min(3, Math.max(Math.min(0.1, fitting()), scale * factor)) / scale;
    scale *= ratio;
    pan((atX - x) * (1 - ratio), (atY - y) * (1 - ratio));
  }

  function fitting() {
    const [width, height] = [element.clientWidth - 2 * MARGIN, element.clientHeight - 2 * MARGIN];
    return Math.max(0.01, Math.min(1.15, width / size.width, height / size.height));
  }

  /**
   * Centres the drawing along each axis on which it fits, and otherwise gets `box` near the centre.
   * @param {number} newScale
   * @param {Box} [box]
   */
  function place(newScale, box) {
    /** @type {(room: number, length: number, wanted?: number) => number} */
    const along = (room, length, wanted = 0) => {
      const spare = room - length * newScale;
      if (spare >= 0) return spare / 2;
      return Math.min(MARGIN, Math.max(spare - MARGIN, room / 2 - wanted * newScale));
    };
    [x, y, scale] = [0, 0, newScale];
    pan(
      along(element.clientWidth, size.width, box?.x),
      along(element.clientHeight, size.height, box?.y),
    );
    isMoved = false;
  }

  const measure = () => `${element.clientWidth} ${element.clientHeight}`;

  function fit() {
    place(fitting());
  }

  /** Fits the drawing to a new size of the viewport, unless it has been moved by hand. */
  function adjust() {
    if (measure() !== room && !isMoved) open();
  }

  function open() {
    room = measure();
    place(fitting() < LEGIBLE ? 0.7 : fitting(), subject);
  }

  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || Object(down.target).closest("a, button")) return;
    let last = down;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => {
      if (move.pointerId !== down.pointerId) return;
      pan(move.clientX - last.clientX, move.clientY - last.clientY);
      last = move;
    };
  });
  element.addEventListener("lostpointercapture", () => (element.onpointermove = null));
  // The wheel alone scrolls the page. A pinch on a trackpad arrives with Ctrl.
  element.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = element.getBoundingClientRect();
    zoom(
      Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100),
      event.clientX - left,
      event.clientY - top,
    );
  });
  element.addEventListener("keydown", (event) => {
    const arrow = event.shiftKey && ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) pan(-arrow[0] * PAN_STEP, -arrow[1] * PAN_STEP);
    else if (event.key === "+" || event.key === "=") zoom(ZOOM_STEP);
    else if (event.key === "-") zoom(1 / ZOOM_STEP);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
  });
  new ResizeObserver(adjust).observe(element);

  return {
    element,
    /**
     * @param {Node[]} children
     * @param {{width: number, height: number}} newSize
     * @param {Box} [newSubject] What must be in sight if the whole cannot be.
     */
    show(children, newSize, newSubject) {
      [size, subject] = [newSize, newSubject];
      content.replaceChildren(...children);
      element.style.setProperty("--drawing-height", `${size.height + 2 * MARGIN}px`);
      open();
    },
    /** @param {Box} box Is brought into sight. */
    reveal(box) {
      subject = box;
      adjust();
      /** @type {(centre: number, length: number, room: number) => number} */
      const shift = (centre, length, room) => {
        const reach = (length * scale) / 2 + MARGIN / 2;
        return Math.max(0, reach - centre) - Math.max(0, centre + reach - room);
      };
      const dx = shift(x + box.x * scale, box.width, element.clientWidth);
      const dy = shift(y + box.y * scale, box.height, element.clientHeight);
      pan(dx, dy, isMoved);
    },
  };
}
