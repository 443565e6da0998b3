// From a message to the field that it is about. A control's `data-field` is its name in the API.

import { h } from "../dom.js";
import { message, withoutSubject } from "./prose.js";

/**
 * The path that best matches a field's `name`: an equal one, or else one that ends with the name,
 * one nested under it, or one that it is nested under.
 */
export function pathFor(name, paths) {
  const fits = [
    (path) => path === name,
    (path) => path.endsWith(`.${name}`),
    (path) => path.startsWith(`${name}.`),
    (path) => name.startsWith(`${path}.`) || name.startsWith(`${path}[`),
  ];
  return fits.map((fit) => paths.find(fit)).find(Boolean);
}

function controlFor(root, name) {
  const controls = [...root.querySelectorAll("[data-field]")].filter(
    (control) => !control.closest(".field[hidden]"),
  );
  const paths = controls.map(({ dataset }) => dataset.field);
  return controls[paths.indexOf(pathFor(name, paths))];
}

/** Opens what hides the field, and puts the focus there. */
export function reveal(root, name) {
  const control = controlFor(root, name);
  if (!control) return;
  for (let node = control; node; node = node.parentElement) {
    if (node.localName === "details") node.open = true;
  }
  control.classList.add("marked");
  control.addEventListener("input", () => control.classList.remove("marked"), { once: true });
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: "center" });
}

/** The `fields` of `message`, for the controls within `root`. */
export const linksTo = (root) => (name, value) => {
  const control = controlFor(root, name);
  if (!control) return null;
  const label = (control.closest(".field")?.firstChild ?? control.closest("label") ?? control)
    .textContent;
  const choice = [...(control.options ?? [])].find((option) => option.value === value);
  return [
    h("button.link", { type: "button", onclick: () => reveal(root, name) }, label),
    value && [" to ", choice?.text ?? h("code", value)],
  ];
};

/** Puts each fault under its field, in place of those before. */
export function markFaults(root, faults = []) {
  for (const note of root.querySelectorAll(".fault")) note.remove();
  for (const control of root.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  for (const { field, message: text } of faults) {
    const control = field && controlFor(root, field);
    if (!control) continue;
    control.ariaInvalid = "true";
    control.after(h("p.fault", message(withoutSubject(field, text), linksTo(root))));
  }
}
