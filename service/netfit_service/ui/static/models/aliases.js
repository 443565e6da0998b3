// Where a name's aliases are, and moving them. Each move names the version that the user was shown.

import { ApiError, get, post, put, remove, url } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { mayManage } from "../rights.js";
import { action, attempt, field, form, textInput } from "../widgets/controls.js";
import { confirm } from "../widgets/dialog.js";
import { message, prose } from "../widgets/prose.js";
import { card } from "../widgets/sections.js";
import { deferred, problem, showTrouble, warnings } from "../widgets/states.js";
import { table } from "../widgets/table.js";
import { holderOf, servedVersion } from "./family.js";
import { scoreInWords } from "./scores.js";

const ACTIONS = { set: "Set", promote: "Promoted", roll_back: "Rolled back", delete: "Removed" };
const MOVES = [
  { title: "When", cell: (move) => moment(move.moved_at) },
  { title: "What", cell: ({ action: done }) => ACTIONS[done] },
  {
    title: "Version",
    kind: "number",
    cell: (move) => `${move.from_version ?? "–"} → ${move.to_version ?? "–"}`,
  },
];

/** The version that a rollback of the alias would reach. It rejects if there is none. */
const rollbackTarget = async (name, alias) =>
  (await post(url`v1/models/${name}/aliases/${alias}/rollback?dry_run=true`)).version;

/** What deleting a version would mean for each alias on it, in sentences. It rejects if that cannot be done. */
export async function aliasesAfterDeletion({ id, name }, family) {
  await family.refresh();
  const { aliases: own = [], isServed } = family.versions.find((one) => one.id === id) ?? {};
  const others = family.versions.filter((one) => one.id !== id);
  async function fate(alias) {
    const target = await rollbackTarget(name, alias).catch((error) =>
      error.code === "no_earlier_version" ? null : Promise.reject(error),
    );
    const reference = alias === "default" ? name : `${name}@${alias}`;
    if (target) return `Callers of ${reference} will go back to version ${target}.`;
    if (alias === "default" && others.length > 0) {
      const detail = `${name} serves this version, and has no earlier one to go back to. Serve another version first.`;
      throw new ApiError(409, { detail });
    }
    return `${reference} will be removed, and calls to it will fail.`;
  }
  const fates = await Promise.all(own.map(fate));
  if (isServed && !own.includes("default") && others.length > 0)
    fates.push(`Callers of ${name} will get version ${others[0].version}.`);
  return fates.join(" ");
}

/**
 * Says so if the bare name, or the alias by which the model was `opened`, serves another version
 * than the one shown.
 */
export function serving({ name, version }, opened, family) {
  const trouble = h("div");
  async function serve(held) {
    const consequence = `Its callers now get version ${servedVersion(family.versions).version}. They will get version ${version} at once, with no comparison.`;
    if (!(await confirm(trouble, `Serve this version as ${name}?`, consequence, "Serve"))) return;
    const move = { version, if_version: held, force: true };
    const moved = await put(url`v1/models/${name}/aliases/default`, move).finally(family.refresh);
    showTrouble(trouble, warnings(moved.warnings));
  }
  const notice = family.view((versions) => {
    if (!versions.some((one) => one.version === version))
      return problem("This version has been deleted.");
    const held = holderOf("default", versions)?.version;
    const served = servedVersion(versions).version;
    if (served === version) return null;
    const cause = held ? "" : ", its newest";
    return h(
      "div.notice.warning",
      h("span", "Callers of ", h("code", name), ` get version ${served}${cause}, not this one.`),
      mayManage() && action("button.small", "Serve this version", trouble, () => serve(held ?? 0)),
    );
  });
  const [, alias] = opened.match(/@([a-z].*)/) ?? [];
  const moved = family.view((versions) => {
    const holder = alias && holderOf(alias, versions);
    if (!alias || holder?.version === version) return null;
    const state = holder ? `has moved to version ${holder.version}` : "has been removed";
    return h("div.notice.warning", h("span", h("code", opened), ` ${state}.`));
  });
  return [notice, moved, trouble];
}

/** `family` holds the `versions` of the model's name, and can `refresh` them. */
export function aliases(model, family) {
  const { name, version } = model;
  const trouble = h("div");
  const pathOf = (alias) => url`v1/models/${name}/aliases/${alias}`;
  const isSure = (...question) => confirm(trouble, ...question);
  /** Even a refusal may mean that the alias has moved. */
  const refreshing = (work) => () => work().finally(family.refresh);

  function item([alias, held]) {
    const ref = `${name}@${alias}`;
    const ifHeld = `?if_version=${held}`;
    function button(label, work) {
      const node = action("button.small", label, trouble, refreshing(work));
      node.ariaLabel = `${label} ${alias}`;
      return node;
    }
    async function drop() {
      const consequence =
        alias === "default"
          ? `${name} will then follow its newest version, now version ${family.versions[0].version}, and each later one will be served at once, however bad it is.`
          : `Callers that use it will no longer reach version ${held}.`;
      if (!(await isSure(`Remove ${ref}?`, consequence, "Remove"))) return;
      await remove(pathOf(alias) + ifHeld);
      input.focus();
    }
    async function rollBack() {
      const consequence = `Its callers now get version ${held}, and will get version ${await rollbackTarget(name, alias)} at once.`;
      if (!(await isSure(`Roll ${ref} back?`, consequence, "Roll back"))) return;
      const moved = await post(`${pathOf(alias)}/rollback${ifHeld}`);
      showTrouble(trouble, warnings(moved.warnings));
    }
    const moves = async () =>
      table(`Moves of ${alias}`, MOVES, (await get(`${pathOf(alias)}/history`)).items);
    const history = h("details", h("summary", "History"));
    history.addEventListener("toggle", () => history.append(deferred(moves)), { once: true });
    return h(
      "li",
      h(
        "div.row.apart",
        h("span", h("code", ref), ` is on version ${held}`, held === version && ", this one"),
        mayManage() && h("div.row", button("Roll back", rollBack), button("Remove", drop)),
      ),
      mayManage() && history,
    );
  }
  const list = family.view((versions) => {
    const held = versions.flatMap((one) => one.aliases.map((alias) => [alias, one.version]));
    return held.length > 0 && h("ul.stack", held.map(item));
  });

  async function point() {
    const alias = input.value.trim().toLowerCase();
    await family.refresh();
    const holder = holderOf(alias, family.versions);
    if (holder && holder.version !== version) {
      const described = (one) =>
        `version ${one.version}${one.metrics ? ` (${scoreInWords(one.metrics)})` : ""}`;
      const consequence = `It is on ${described(holder)}. Its callers will get ${described(model)} at once.`;
      if (!(await isSure(`Move ${name}@${alias}?`, consequence, "Move"))) return;
    }
    const move = { version, if_version: holder?.version ?? 0 };
    try {
      await put(pathOf(alias), move);
    } catch (error) {
      if (error.code !== "schema_changed") throw error;
      if (!(await isSure("Move the alias all the same?", message(error.message), "Move"))) return;
      await put(pathOf(alias), { ...move, force: true });
    }
    input.value = "";
  }
  const input = textInput({
    required: true,
    placeholder: "production",
    pattern: "\\s*[A-Za-z][\\w\\-]*\\s*",
    title: "A letter, then letters, digits, - and _.",
  });
  const add = h("button", "Point it here");
  const note = prose(
    "A name that callers keep while you change versions. `default` is what the bare name means: a new version takes it unless it is worse. Without it, the name follows its newest version.",
  );
  return card(
    "Aliases",
    { note },
    list,
    mayManage() &&
      form(
        () => attempt(add, trouble, refreshing(point)),
        h("div.launch", field("Alias", input), add),
      ),
    trouble,
  );
}
