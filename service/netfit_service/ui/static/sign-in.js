// The dialog that asks for an API key when the service wants one, and the way to sign out.

import { h } from "./dom.js";
import { currentKey, forgetKey, keepKey } from "./key.js";
import { field } from "./widgets/controls.js";
import { ask } from "./widgets/dialog.js";
import { problem } from "./widgets/states.js";

const signOut = document.getElementById("sign-out");
let pending;

/** Resolves to whether a key was given. Requests that fail together share one question. */
export function askForKey({ wasRefused }) {
  pending ??= prompt(wasRefused).finally(() => (pending = undefined));
  return pending;
}

export function offerSignOut(onSignOut) {
  signOut.hidden = !currentKey();
  signOut.addEventListener("click", () => {
    sessionStorage.clear();
    signOut.hidden = true;
    onSignOut();
  });
}

async function prompt(wasRefused) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key is made of ASCII letters, digits and punctuation.",
  });
  const content = [
    wasRefused && problem("The service does not know that key."),
    field(
      "API key",
      input,
      "One of `NETFIT_API_KEYS` or `NETFIT_PREDICT_KEYS`. It is kept until you close this tab.",
    ),
  ];
  const accept = h("button.primary", "Continue");
  const isGiven = await ask(document.body, "This service needs a key", content, accept);
  if (isGiven) keepKey(input.value.trim());
  else forgetKey();
  signOut.hidden = !isGiven;
  return isGiven;
}
