// The form that both Run and Query are entered in.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { parseParams } from "../values.js";
import { reportIn } from "./messages.js";

/** @import { Properties } from "../values.js" */

/**
 * @typedef {{text: string, choice: string, params: string}} Entry What is in the form's fields.
 *
 * @typedef {object} Editor
 * @property {string} label What the text is.
 * @property {string} choiceLabel What the menu beside it chooses.
 * @property {string[]} choices
 * @property {Entry} entry
 * @property {{label: string, text: string, choice: string}[]} examples
 * @property {HTMLElement} [extra] A further control.
 * @property {(entry: Entry, params: Properties) => Promise<void>} run
 */

/** @param {Editor} editor */
export function createEditor({ label, choiceLabel, choices, entry, examples, extra, run }) {
  const code = { rows: 1, spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
  const hint = `${label}. Enter runs it; Shift+Enter starts a new line.`;
  const text = h(
    "textarea",
    { ...code, id: "text", class: "entry", "aria-label": label, placeholder: hint, required: true },
    entry.text,
  );
  const params = h(
    "textarea",
    {
      ...code,
      id: "params",
      class: "mono",
      "aria-label": "Parameters",
      placeholder: 'A JSON object, such as {"n": 1}',
    },
    entry.params,
  );
  const options = choices.map((name) => h("option", { selected: name === entry.choice }, name));
  const choice = h(
    "select",
    { id: "choice", "aria-label": choiceLabel, title: choiceLabel },
    options,
  );
  const errors = h("div", { class: "stack" });

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const isEnter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (!isEnter || !(event.target instanceof HTMLTextAreaElement)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    errors.replaceChildren();
    try {
      await run(
        { text: text.value, choice: choice.value, params: params.value },
        parseParams(params.value),
      );
    } catch (error) {
      reportIn(errors)(error);
    }
  };
  const chips = examples.map((example, at) => {
    const onclick = () => {
      [text.value, choice.value] = [example.text, example.choice];
      form.requestSubmit();
    };
    return h(
      "button",
      { type: "button", id: `example-${at}`, class: "chip", title: example.text, onclick },
      example.label,
    );
  });
  const form = h(
    "form",
    { class: "card padded stack editor", onsubmit, onkeydown },
    h(
      "div",
      { class: "row" },
      text,
      choice,
      h("button", { id: "go", class: "primary" }, icon("play"), "Run"),
    ),
    h(
      "div",
      { class: "row" },
      h(
        "div",
        { class: "row grow examples" },
        chips.length > 0 && h("span", { class: "muted" }, "Try"),
        chips,
      ),
      extra,
    ),
    h("details", { open: entry.params !== "" }, h("summary", {}, "Parameters"), params),
    errors,
  );
  return form;
}
