// One entry of a bucket: its value, which can be edited, and what it refers to.

import { Refused } from "../api.js";
import { fill, h } from "../dom.js";
import { go, link } from "../links.js";
import { problem, reportIn } from "../parts/messages.js";
import { moment } from "../text.js";
import { referenceList } from "./references.js";
import { locate, read, remove, write } from "./store.js";

/** @import { Bucket, Entry, Standing } from "./store.js" */

/**
 * @typedef {object} Place
 * @property {string} bucket
 * @property {string} key
 * @property {(changes: Record<string, string | null>) => string} address This view, with changes.
 */

const TYPES = { JSON: "application/json", Text: "text/plain; charset=utf-8" };
const OUTDATED =
  "This entry has changed since you opened it, so nothing was written. Reload shows it as it is now.";

/** The address that a write has just led to, which then says so. */
let savedAt = "";

/**
 * The card of an entry, or of a new one if there is no such key.
 * @param {Place} place
 * @param {Bucket["references"]} references
 * @param {AbortSignal} signal
 */
export async function entryCard(place, references, signal) {
  const { bucket, key } = place;
  const entry = key ? await read(bucket, key, signal) : undefined;
  const standing = entry && (await locate(bucket, [key], signal)).get(key);
  const isJson = /^(application\/|[^;]*\+)json\s*(;|$)/i.test(entry?.type ?? "");
  const links = entry && isJson && (await referenceList(entry.text, references ?? {}, signal));
  const around = standing && link("neighbourhood", { node: standing.node });
  const header = h(
    "header",
    {},
    h("h2", { class: entry ? "value grow" : "grow" }, entry ? `${bucket}/${key}` : "New entry"),
    around && h("a", { class: "button", href: around }, "Neighbourhood"),
  );
  const absent = key && !entry && h("p", { class: "notice" }, `There is no ${bucket}/${key} yet.`);
  const body = h("div", { class: "padded stack" }, absent, editor(place, entry, standing), links);
  return h("section", { class: "card entry-card", "aria-label": "Entry" }, header, body);
}

/**
 * @param {Place} place
 * @param {Entry} [entry]
 * @param {Standing} [standing]
 */
function editor({ bucket, key, address }, entry, standing) {
  const names = {
    bucket: h("input", { id: "new-bucket", class: "mono", required: true, value: bucket }),
    key: h("input", { id: "new-key", class: "mono", required: true, value: key }),
  };
  const value = createValue(entry?.text ?? "");
  const life = createLife(standing);
  const type = createType(entry?.type ?? TYPES.JSON);
  const errors = h("div", { class: "stack" });
  const said = savedAt === address({}) ? "Saved" : "";
  const status = h("span", { class: "muted grow", role: "status" }, said);
  savedAt = "";

  let isBusy = false;
  /** @param {() => Promise<string>} change It gives the address to go to. */
  async function attempt(change) {
    if (isBusy) return;
    isBusy = true;
    try {
      go(await change());
    } catch (error) {
      const isOutdated = error instanceof Refused && error.status === 412;
      if (isOutdated) fill(errors, problem(OUTDATED));
      else reportIn(errors)(error);
      isBusy = false;
    }
  }
  async function save() {
    const at = entry ? { bucket, key } : { bucket: names.bucket.value, key: names.key.value };
    const content = { text: value.text(), type: type.value, ttl: life.ttl() };
    await write(at.bucket, at.key, { ...content, etag: entry?.etag });
    return (savedAt = address(at));
  }
  const erase = () =>
    confirm(`Delete ${bucket}/${key}?`) &&
    attempt(() => remove(bucket, key, entry?.etag ?? "").then(() => address({ key: null })));

  const form = h(
    "form",
    { class: "stack", oninput: () => fill(status) },
    !entry &&
      h(
        "div",
        { class: "row" },
        h("label", {}, "Bucket", names.bucket),
        h("label", {}, "Key", names.key),
      ),
    value.element,
    h("div", { class: "row" }, h("label", {}, "Format", type), life.elements),
    errors,
    h(
      "div",
      { class: "row" },
      h("button", { id: "save", class: "primary" }, entry ? "Save" : "Create"),
      entry &&
        h("button", { id: "reload", type: "button", onclick: () => go(address({})) }, "Reload"),
      status,
      entry && h("button", { type: "button", class: "danger", onclick: erase }, "Delete"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(save);
  });
  form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  return form;
}

/**
 * A text area turns every line ending into a line feed, which must not reach the stored value.
 * @param {string} stored
 */
function createValue(stored) {
  const element = h("textarea", { id: "value", "aria-label": "Value", spellcheck: "false" });
  element.value = stored;
  const shown = element.value;
  const ending = stored.includes("\r\n") ? "\r\n" : "\n";
  const text = () => (element.value === shown ? stored : element.value.replaceAll("\n", ending));
  return { element, text };
}

/** @param {string} stored The entry's media type, which may be any. */
function createType(stored) {
  const own = Object.values(TYPES).includes(stored) ? {} : { [stored]: stored };
  const options = Object.entries({ ...TYPES, ...own }).map(([name, value]) =>
    h("option", { value, selected: value === stored }, name),
  );
  return h("select", { id: "type" }, options);
}

/**
 * The time to live. Unless it is edited, a write keeps the moment of expiry.
 * @param {Standing} [standing]
 */
function createLife(standing) {
  const end =
    typeof standing?.expiresAt === "number" ? Date.now() + standing.expiresAt - standing.now : 0;
  const input = h("input", {
    id: "ttl",
    type: "number",
    min: 1,
    placeholder: "for ever",
    value: end ? Math.ceil((end - Date.now()) / 1000) : "",
  });
  return {
    elements: [
      h("label", {}, "Seconds to live", input),
      end > 0 && h("span", { class: "muted" }, `Expires ${moment(end)}`),
    ],
    ttl: () =>
      end && input.value === input.defaultValue
        ? `${Math.max(1, end - Date.now())}ms`
        : input.value,
  };
}
