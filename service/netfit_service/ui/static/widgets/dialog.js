import { h } from "../dom.js";

/**
 * A modal question. Resolves to whether it was answered with the button `accept`. It goes with its
 * `owner`, unanswered, so that it cannot act on a view that the user has left.
 */
export function ask(owner, title, content, accept, dismissal = "Cancel") {
  if (!owner.isConnected) return Promise.resolve(false);
  accept.value = "accepted";
  const dismiss = h("button", { type: "button", onclick: () => dialog.close() }, dismissal);
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", title),
      content,
      h("div.row.end", dismiss, accept),
    ),
  );
  (owner.closest("main") ?? owner).append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === accept.value);
    });
  });
}

export const confirm = (owner, title, consequence, verb, dismissal) =>
  ask(owner, title, h("p", consequence), h("button.danger", verb), dismissal);
