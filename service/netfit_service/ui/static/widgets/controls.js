import { fill, h, uniqueId } from "../dom.js";
import { recall, remember } from "../memory.js";
import { prose } from "./prose.js";
import { failure, showTrouble } from "./states.js";

export function field(label, control, hint) {
  control.id = uniqueId();
  const note = hint && h("p.hint", { id: uniqueId() }, prose(hint));
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: control.id }, label), control, note || null);
}

/** `choices` are pairs of a value and its label. */
export function select(choices, { value: chosen, ...attributes } = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

/** A choice among `names`, whose `selectedIndex` is the answer. Hidden if there is none to make. */
export function picker(label, names, onchange, chosen = 0) {
  const node = select([...names.map(String).entries()], {
    value: chosen,
    onchange,
    "aria-label": label,
  });
  node.hidden = names.length < 2;
  return node;
}

export const textInput = (attributes) =>
  h("input", {
    type: "text",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });

export const tickBox = (label, box) => h("label.check", box, label);

/** It stays open or shut as the user left it. `summary` is in sight either way. */
export function disclosure(title, summary, content) {
  const heading = h(
    "summary",
    { onclick: () => remember(title, !node.open) },
    h("span", title),
    summary,
  );
  const node = h("details", { open: recall(title) }, heading, h("div.stack", content));
  return node;
}

/** Runs `work` unless it is running already, and shows its error in `trouble`. */
export async function attempt(button, trouble, work, fields) {
  // Not `disabled`, which would drop the keyboard's focus.
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(trouble);
  try {
    await work();
  } catch (error) {
    showTrouble(trouble, failure(error, { fields }));
  }
  button.ariaDisabled = null;
}

export function action(selector, label, trouble, work) {
  const button = h(
    selector,
    { type: "button", onclick: () => attempt(button, trouble, work) },
    label,
  );
  return button;
}

export function form(onSubmit, ...content) {
  const node = h("form.stack", content);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return node;
}

/** `show(text)` changes it in place, so that a click on its button is never lost. */
export function codeBlock(label) {
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": label });
  const button = h("button.small", { type: "button", onclick: copy }, "Copy");
  async function copy() {
    getSelection().selectAllChildren(code);
    // Pages served over plain HTTP have no clipboard, except on localhost.
    const isCopied = await navigator.clipboard?.writeText(code.textContent).then(
      () => true,
      () => false,
    );
    fill(button, isCopied ? "Copied" : "Selected");
  }
  const node = h("div.code", code, button);
  node.show = (text) => {
    if (text === code.textContent) return;
    fill(code, text);
    if (button.textContent !== "Copy") fill(button, "Copy");
  };
  return node;
}
