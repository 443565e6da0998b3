// What stands in for content: loading, nothing to show, errors and warnings.

import { recovered } from "../api.js";
import { fill, h } from "../dom.js";
import { words } from "../format.js";
import { message, withoutSubject } from "./prose.js";

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const empty = (...content) => h("p.empty", content);

export const problem = (...content) => h("div.notice.error", { role: "alert" }, h("div", content));

/**
 * `about` names what failed, and `fields` is as for `message`. Once a silent service answers again,
 * a request that `isHarmless` is made again, and any other is left to the user.
 */
export function failure(error, { about, retry, isHarmless, fields } = {}) {
  if (error.status === undefined) console.error(error);
  const faults = error.errors ?? [];
  const isOfFields = faults.length > 0 && faults.every(({ field }) => field);
  const listed = faults.filter((fault) => isOfFields || !error.message.includes(fault.message));
  const node = problem(
    about && [h("strong", about), " "],
    !isOfFields && message(error.message, fields),
    listed.map((fault) => h("p", placed(fault, fields))),
  );
  if (retry)
    node.append(h("button.small", { type: "button", onclick: () => retry() }, "Try again"));
  function onRecovery() {
    if (!node.isConnected) return;
    if (!isHarmless) fill(node.firstChild, "The service was out of reach, and is back. Try again.");
    else if (retry) retry();
    else node.remove();
  }
  if (error.status === 0) recovered().then(onRecovery);
  return node;
}

/** The answer to what the user just did must be on screen, unless a field there shows it. */
export function showTrouble(place, notice) {
  fill(place, notice);
  if (notice && !document.activeElement.ariaInvalid) place.scrollIntoView({ block: "nearest" });
}

/** `unit` is what the notices' `rows` count. */
export function warnings(notices, fields, unit) {
  const item = (notice) => h("li.notice.warning", h("div", placed(notice, fields, unit)));
  return notices.length > 0 && h("ul.notices", { "aria-label": "Warnings" }, notices.map(item));
}

function placed(
  { field, column, message: text, link, row, rows = row == null ? [] : [row], count },
  fields,
  unit = "Row",
) {
  const subject =
    (field && fields?.(field)) || (column ?? (field && words(field.split(".").at(-1))));
  const more = count > rows.length ? ", …" : "";
  return [
    subject != null && [h("strong", subject), " "],
    message(withoutSubject(field, text), fields),
    link && [" ", link],
    rows.length > 0 &&
      h("span.muted", ` ${unit}${rows.length > 1 ? "s" : ""} ${rows.join(", ")}${more}`),
  ];
}

/**
 * A part that loads by itself, so that its failure spoils nothing else. `reload()` keeps the old
 * content in sight until the new has come. Only the latest call counts, which `load(isLatest)` can ask.
 */
export function deferred(load, fields) {
  const node = h("div.stack", loading());
  let latest;
  node.reload = async () => {
    const mine = (latest = Symbol());
    node.ariaBusy = "true";
    const content = await load(() => mine === latest).catch((error) =>
      failure(error, { retry: error.isPassing && node.reload, isHarmless: true, fields }),
    );
    if (mine !== latest) return;
    fill(node, content);
    node.ariaBusy = null;
  };
  node.reload();
  return node;
}
