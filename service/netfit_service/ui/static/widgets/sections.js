// The frame that every view shares: a heading, cards and rows of figures.

import { patch, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { recall, redraw, remember } from "../memory.js";
import { action, field, textInput } from "./controls.js";
import { ask, confirm } from "./dialog.js";
import { message } from "./prose.js";

export const facts = (all) =>
  h(
    "p.facts",
    all.filter(Boolean).map((fact) => h("span", fact)),
  );
export const tagBadges = (tags) => tags.map((tag) => h("span.badge", tag));

export function heading(title, { beside, facts: told = [], actions } = {}) {
  return h(
    "header.heading",
    h("div", h("div.row", h("h1", { tabindex: -1 }, title), beside), facts(told)),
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

/** A part of a long view, whose cards `build()` makes when it is first opened. */
export function section(title, summary, build, isOpen = false) {
  const content = h("div.stack");
  const heading = h("summary", h("h2", title), h("span.hint", summary));
  const node = h("details.section", { open: isOpen || recall(title) }, heading, content);
  const show = () => node.open && !content.hasChildNodes() && fill(content, build());
  heading.addEventListener("click", () => remember(title, !node.open));
  node.addEventListener("toggle", show);
  show();
  return node;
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

/**
 * Deletes one of `collection` (datasets, jobs or models), and goes to their list. If a model is in
 * use, `aftermath()` says what would become of its callers.
 */
export function deleteButton(collection, id, { name, consequence, aftermath, trouble }) {
  return action("button", "Delete", trouble, async () => {
    if (!(await confirm(trouble, `Delete ${name}?`, consequence, "Delete"))) return;
    try {
      await remove(`v1/${collection}/${id}`);
    } catch (error) {
      if (error.code !== "model_in_use") throw error;
      const risk = [message(error.message), " ", await aftermath()];
      if (!(await confirm(trouble, `Delete ${name} all the same?`, risk, "Delete"))) return;
      await remove(`v1/${collection}/${id}?force=true`);
    }
    if (trouble.isConnected) location.replace(`#/${collection}`);
  });
}

/** Changes the tags of one of `collection`, and a dataset's name. */
export function labelButton(collection, { id, name, tags }, trouble) {
  const hasName = collection === "datasets";
  const title = hasName ? "Name and tags" : "Tags";
  // Made once, so that what was typed is still there after a refusal.
  const nameInput = textInput({ value: name, required: true });
  const tagInput = textInput({ value: tags.join(", ") });
  const content = [
    hasName && field("Name", nameInput),
    field("Tags", tagInput, "Words to find it by, with commas between them."),
  ];
  return action("button", title, trouble, async () => {
    if (!(await ask(trouble, title, content, h("button.primary", "Save")))) return;
    await patch(`v1/${collection}/${id}`, {
      name: hasName ? nameInput.value : undefined,
      tags: tagInput.value
        .split(",")
        .map((tag) => tag.trim())
        .filter(Boolean),
    });
    if (trouble.isConnected) redraw();
  });
}
