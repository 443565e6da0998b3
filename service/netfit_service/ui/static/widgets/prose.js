// The service's messages, in the page's terms.

import { h } from "../dom.js";

const REWORDED = [
  [' Send "force": true to move it all the same.', ""],
  [" Move or delete the alias first, or delete with force=true.", ""],
  [/run `netfit models alias \S+@(\d+) default --force`/, "open version $1 and serve it"],
  [/run `netfit models alias \S+@(\d+) \S+ --force`/, "open version $1 and point the alias at it"],
  ["list it in features", "tick it among the dataset's columns"],
];
const SECTIONS = { ds: "dataset", job: "job", mdl: "model" };
const TERM = new RegExp(
  `(${[
    /(?<!\w)'[^']*'(?!\w)/, // A user's own text, which stays as it is.
    /`[\w.:= -]+`/,
    /\b[a-z_]+=[^\s,;]*[^\s,;.]/,
    /\b[a-z][a-z\d]*(?:[._][a-z\d]+)+\b/,
  ]
    .map(({ source }) => source)
    .join("|")})`,
);

/** `fields(name)` gives a link to the field that a message names, if there is one. */
export function prose(text, fields) {
  const reworded = REWORDED.reduce((so, [from, to]) => so.replace(from, to), text);
  return reworded
    .split(TERM)
    .map((part, at, [before]) => (at % 2 ? term(part, fields, at === 1 && !before) : part));
}

function term(text, fields, isFirst) {
  if (text.startsWith("'")) return text;
  const kind = SECTIONS[text.match(/^(ds|job|mdl)_[\da-f]{20,}$/)?.[1]];
  if (kind) return h("a", { href: `#/${kind}s/${text}` }, `${isFirst ? "This" : "this"} ${kind}`);
  const bare = text.replaceAll("`", "");
  const [name, value] = bare.split(/=(.*)/);
  const link = fields?.(name);
  if (link) return [link, value && [" to ", h("code", value)]];
  return bare === text ? text : h("code", bare);
}
