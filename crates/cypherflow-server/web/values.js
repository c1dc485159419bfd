// Cypher values in the server's lossless JSON, where `{"$float": "1.0"}` is not the integer 1.

/**
 * @typedef {any} Value JSON, in which an object whose one key starts with `$` is a tagged value.
 * @typedef {Record<string, Value>} Properties
 * @typedef {{labels: string[], properties: Properties}} NodeRecord
 * @typedef {NodeRecord & {id: string}} GraphNode
 * @typedef {{id: string, type: string, start: string, end: string, properties: Properties}} Relationship
 */

/**
 * The entries of a map. An element's properties are never wrapped, so they need no such care.
 * @param {Properties} map
 * @returns {[string, Value][]}
 */
function entries(map) {
  return Object.entries(map.$map ?? map);
}

/**
 * A value as ordinary JavaScript. An integer beyond 2^53 becomes a BigInt.
 * @param {Value} value
 * @returns {any}
 */
export function plain(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(plain);
  if (value.$int) return BigInt(value.$int);
  if (value.$float) return Number(value.$float.replace(/inf$/, "Infinity"));
  if (value.$path)
    return { nodes: plain(value.$path.nodes), relationships: plain(value.$path.relationships) };
  /** @param {[string, Value][]} pairs */
  const object = (pairs) => Object.fromEntries(pairs.map(([key, item]) => [key, plain(item)]));
  const element = value.$node ?? value.$relationship;
  return element
    ? { ...element, properties: object(Object.entries(element.properties)) }
    : object(entries(value));
}

/**
 * A result's rows as objects of plain values, keyed by column.
 * @param {{columns: string[], rows: Value[][]}} result
 * @returns {Record<string, any>[]}
 */
export function objects({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(columns.map((name, at) => [name, plain(row[at])])));
}

/**
 * A value as Cypher would write it.
 * @param {Value} value
 * @returns {string}
 */
export function format(value) {
  if (typeof value === "string") return `'${value.replace(/['\\]/g, "\\$&")}'`;
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(format).join(", ")}]`;
  if (value.$node) return formatNode(value.$node);
  if (value.$relationship) return `[${inside([value.$relationship.type], value.$relationship)}]`;
  if (value.$path) return pathParts(value.$path).map(formatPart).join("");
  return value.$int ?? value.$float ?? formatProperties(value.$map ?? value);
}

/** @param {Properties} properties */
export function formatProperties(properties) {
  const pairs = Object.entries(properties).map(([key, item]) => `${quoted(key)}: ${format(item)}`);
  return `{${pairs.join(", ")}}`;
}

/**
 * A value on its own, where a string needs no quotes.
 * @param {Value} value
 */
export function formatPart(value) {
  return typeof value === "string" ? value : format(value);
}

/** @param {NodeRecord} node */
export function formatNode(node) {
  return `(${inside(node.labels, node)})`;
}

/**
 * A path's nodes, with the text of a relationship between each two.
 * @param {{nodes: Value[], relationships: Value[]}} path
 * @returns {Value[]}
 */
export function pathParts({ nodes, relationships }) {
  return nodes.flatMap((node, at) => {
    const next = relationships[at];
    if (!next) return [node];
    const forward = next.$relationship.start === node.$node.id;
    return [node, forward ? `-${format(next)}->` : `<-${format(next)}-`];
  });
}

/**
 * The one property that best stands for a node.
 * @param {NodeRecord} node
 */
export function caption({ labels, properties }) {
  const all = Object.entries(properties);
  const telling = ["value", "name", "title", "key", "expression"];
  const [best] = [...telling.flatMap((name) => all.filter(([key]) => key === name)), ...all];
  return best ? formatPart(best[1]) : labels.join(":") || "()";
}

/**
 * Reads a JSON object of parameters, keeping `1.0` a float and a long integer exact.
 * @param {string} text
 * @returns {Properties}
 */
export function parseParams(text) {
  /** @type {(key: string, value: any, context?: {source?: string}) => Value} */
  const tag = (_key, value, { source } = {}) => {
    if (typeof value === "number" && source) {
      if (/[.e]/i.test(source)) return { $float: source };
      return Number.isSafeInteger(value) ? value : { $int: source };
    }
    const looksTagged = isMap(value) && Object.keys(value).some((key) => key.startsWith("$"));
    return looksTagged ? { $map: value } : value;
  };
  const json = text.trim() || "{}";
  try {
    if (!json.startsWith("{")) throw new Error('expected an object, such as {"n": 1}');
    const params = JSON.parse(json, tag);
    return params.$map ?? params;
  } catch (cause) {
    throw new Error(`The parameters cannot be read: ${Object(cause).message}`, { cause });
  }
}

/** @param {unknown} value */
function isMap(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {string[]} names
 * @param {{properties: Properties}} element
 */
function inside(names, { properties }) {
  const map = Object.keys(properties).length > 0 ? formatProperties(properties) : "";
  return `${names.map((name) => `:${quoted(name)}`).join("")} ${map}`.trim();
}

/**
 * A label or key as Cypher must have it.
 * @param {string} name
 */
export function quoted(name) {
  return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;
}
