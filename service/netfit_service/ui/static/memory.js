// What the user chose in a view. It is kept in the browser's history, so Back and reload find it.

export const recall = (name) => history.state?.[name];
export const remember = (name, value) =>
  history.replaceState({ ...history.state, [name]: value }, "");

/** Gives a control the value that it last had here. */
export function remembered(name, control) {
  const property = control.type === "checkbox" ? "checked" : "value";
  const chosen = () => [...control.selectedOptions].map(({ value }) => value);
  const last = recall(name);
  if (!control.multiple) control[property] = last ?? control[property];
  else if (last)
    for (const option of control.options) option.selected = last.includes(option.value);
  control.addEventListener("input", () =>
    remember(name, control.multiple ? chosen() : control[property]),
  );
  return control;
}

/** Builds the present view again, from what the service says now. */
export const redraw = () => dispatchEvent(new Event("hashchange"));
