// Text with names in it: the page's own hints, and the service's messages in the page's terms.

import { h } from "../dom.js";
import { words } from "../format.js";
import { isChoice, isField } from "../schemas.js";

const COMMANDS = [
  [/run `netfit models alias \S+@(\d+) default --force`/, "open version $1 and serve it"],
  [/run `netfit models alias \S+@(\d+) \S+ --force`/, "open version $1 and point the alias at it"],
];
const SECTIONS = { ds: "dataset", job: "job", mdl: "model" };
const TERM = new RegExp(
  `(${[
    /(?<!\w)'[^']*'(?!\w)/, // A user's own text, which stays as it is.
    /`[^`]+`/,
    /\b[a-z_]+=[^\s,;]*[^\s,;.]/,
    /\b[a-z][a-z\d]*(?:[._][a-z\d]+)+\b/,
    /(?<=\b(?:model|optimizer|[Cc]enters|[Uu]se|or|than) )(?:kmeans|lbfgs|mlp|ols|rbf|soap)(?![\w@-])/,
  ]
    .map(({ source }) => source)
    .join("|")})`,
);

/** What stands in backticks is shown as code. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

/**
 * A message of the service, with every name of the API as the page labels it.
 *
 * `fields(name, value)` gives a link to a field that this view offers. The first sentence says what
 * happened. A later one that names a field which is not offered is advice that cannot be followed
 * here, so it is left out unless it has an alternative.
 */
export function message(text, fields) {
  const reworded = COMMANDS.reduce((so, [from, to]) => so.replace(from, to), text);
  const sentences = [{ nodes: [] }];
  reworded.split(TERM).forEach((part, at) => {
    if (at % 2) return addTerm(sentences.at(-1), part, fields);
    const [rest, ...following] = part.split(/(?<=\.)(?= )/);
    sentences.at(-1).nodes.push(rest);
    sentences.push(...following.map((start) => ({ nodes: [start] })));
  });
  const hasAlternative = ({ nodes }) => nodes.some((one) => one.includes?.(", or "));
  const isUseful = (one, at) => !at || !one.lacksField || hasAlternative(one);
  return sentences.filter(isUseful).map(({ nodes }) => nodes);
}

function addTerm(sentence, text, fields) {
  const bare = text.replaceAll("`", "");
  const [name, value] = bare.split(/=(.*)/);
  const kind = SECTIONS[text.match(/^(ds|job|mdl)_[\da-f]{20,}$/)?.[1]];
  function shown() {
    if (text.startsWith("'")) return text;
    if (kind) {
      const isFirst = sentence.nodes.join("").trim() === "";
      return h("a", { href: `#/${kind}s/${text}` }, `${isFirst ? "This" : "this"} ${kind}`);
    }
    const link = fields?.(name, value);
    if (link) return link;
    // Some words are both a field and a value. Messages put the field in backticks.
    if (text === name && isChoice(name)) return words(name);
    if (!isField(name)) return bare === text ? text : h("code", bare);
    sentence.lacksField = true;
    return [words(name.split(".").at(-1)), value && [" to ", h("code", value)]];
  }
  sentence.nodes.push(shown());
}

/** The text of a fault without the name of its field, which the page shows beside it. */
export function withoutSubject(field, text) {
  const [first, ...rest] = text.split(" ");
  const repeatsField = field?.split(".").at(-1) === first && /^(must|cannot)$/.test(rest[0]);
  return repeatsField ? words(rest[0]) + text.slice(first.length + rest[0].length + 1) : text;
}
