// The frame that every view shares: a heading, cards and rows of figures.

import { remove } from "../api.js";
import { h } from "../dom.js";
import { action } from "./controls.js";
import { confirm } from "./dialog.js";

export function heading(title, { beside, facts = [], actions } = {}) {
  return h(
    "header.heading",
    h(
      "div",
      h("div.row", h("h1", { tabindex: -1 }, title), beside),
      h(
        "p.facts",
        facts.filter(Boolean).map((fact) => h("span", fact)),
      ),
    ),
    h("div.row", actions),
  );
}

export function card(title, { note, tools }, ...content) {
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("div", h("h2", title), note && h("p.hint", note)), h("div.row", tools)),
    content,
  );
}

/** Each of `entries` holds a label, its value, and any notes on that. */
export const figures = (entries) =>
  h(
    "dl.figures",
    entries.map(([label, value, ...notes]) =>
      h(
        "div",
        h("dt", label),
        h("dd", value),
        notes.filter(Boolean).map((note) => h("dd.note", note)),
      ),
    ),
  );

/** Deletes one of `collection` (datasets, jobs or models), and goes to their list. */
export function deleteButton(collection, id, { name, consequence, trouble }) {
  return action("button", "Delete", trouble, async () => {
    if (!(await confirm(`Delete ${name}?`, consequence, "Delete"))) return;
    await remove(`v1/${collection}/${id}`);
    location.replace(`#/${collection}`);
  });
}
