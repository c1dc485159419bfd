// The curves of a laid-out graph. They are worked out as if it always ran from left to right.

/** @import { Box } from "./viewport.js" */

/**
 * @typedef {[number, number]} Point
 * @typedef {"from" | "to"} End
 * @typedef {{x: number, y: number, span: number}} Waypoint `span` is the width of its layer.
 * @typedef {{from: Box, via: Waypoint[], to: Box}} Course
 */

const PORT_GAP = 14;
const ARROW = 7;

/**
 * The SVG paths of each edge's line and arrowhead.
 * @param {Course[]} courses
 * @param {boolean} isUpright Whether to swap the axes of the result.
 */
export function curves(courses, isUpright) {
  /** @param {Point[]} points */
  const list = (...points) =>
    points.map(([x, y]) => (isUpright ? `${y} ${x}` : `${x} ${y}`)).join(" ");
  /** @type {(from: Point, to: Point) => string} */
  const bend = (from, to) => {
    const middle = (from[0] + to[0]) / 2;
    return `C${list([middle, from[1]], [middle, to[1]], to)}`;
  };
  const port = ports(courses);

  return courses.map((course) => {
    const { from, via, to } = course;
    const [start, tip] = [port(course, "from"), port(course, "to")];
    const onward = -side(course, "to");
    /** @type {Point} */
    const end = [tip[0] - onward * ARROW, tip[1]];
    const head = `M${list(tip, [end[0], end[1] - 3.5], [end[0], end[1] + 3.5])}z`;
    if (from === to) {
      const [{ x, y }] = via;
      const turn = x + (x - start[0]) / 3;
      return { line: `M${list(start)}C${list([turn, y - 20], [turn, y + 20], end)}`, head };
    }
    let [line, last] = [`M${list(start)}`, start];
    for (const { x, y, span } of via) {
      line += bend(last, [x - (onward * span) / 2, y]);
      last = [x + (onward * span) / 2, y];
      line += `L${list(last)}`;
    }
    return { line: line + bend(last, end), head };
  });
}

/** @type {(course: Course, end: End) => Waypoint} The waypoint next to one end. */
const beside = ({ via }, end) => via[end === "from" ? 0 : via.length - 1];

/** @type {(course: Course, end: End) => number} 1 if the edge meets its node on the right, or else -1. */
const side = (course, end) => (beside(course, end).x >= course[end].x ? 1 : -1);

/**
 * Spreads the edges that meet one side of a node, in an order in which they do not cross.
 * @param {Course[]} courses
 * @returns {(course: Course, end: End) => Point}
 */
function ports(courses) {
  const ends = courses
    .flatMap((course) => /** @type {End[]} */ (["from", "to"]).map((end) => ({ course, end })))
    .sort((a, b) => beside(a.course, a.end).y - beside(b.course, b.end).y);
  const byNode = Map.groupBy(ends, ({ course, end }) => course[end]);
  return (course, end) => {
    const [node, facing] = [course[end], side(course, end)];
    const peers = (byNode.get(node) ?? []).filter((it) => side(it.course, it.end) === facing);
    const place = peers.findIndex((it) => it.course === course && it.end === end);
    const gap = Math.min(PORT_GAP, (node.height - 12) / peers.length);
    return [node.x + (facing * node.width) / 2, node.y + (place - (peers.length - 1) / 2) * gap];
  };
}
