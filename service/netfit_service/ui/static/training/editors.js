// Form controls for a JSON Schema. An editor is `{ node, read }`. It is made for the field at a
// `path`, shows the value `given`, and reads undefined for what was left empty.

import { fill, h } from "../dom.js";
import { typedNumber, words } from "../format.js";
import { select, textInput } from "../widgets/controls.js";
import { jobField } from "./labels.js";

/** Until it is changed, an editor reads just what it was given, however it shows that. */
export function faithful(editor, given) {
  const atFirst = JSON.stringify(editor.read());
  function read() {
    const now = editor.read();
    return JSON.stringify(now) === atFirst ? given : now;
  }
  return { ...editor, read };
}

/** `custom` has a function for each path whose editor the schema alone cannot make. */
export function editors(schemas, custom) {
  /** Every form that a value may take, with references followed. */
  function forms(schema) {
    if (schema.$ref) return forms(schemas[schema.$ref.split("/").at(-1)]);
    return (schema.anyOf ?? schema.oneOf)?.flatMap(forms) ?? [schema];
  }
  const tagOf = (form) => form.properties?.type?.const;

  function editor(path, schema, given) {
    const all = forms(schema).filter(({ type }) => type !== "null");
    function made() {
      if (Object.hasOwn(custom, path)) return custom[path](given, all);
      if (all.every(tagOf)) return tagged(path, schema, given);
      if (all.length === 1 && all[0].properties) return object(`${path}.`, all[0], given);
      const { control, read } = (all.every(isListed) ? listed : typed)(all, schema, given);
      return { node: jobField(path, control, schema.description), read };
    }
    return faithful(made(), given);
  }

  function object(prefix, schema, given, without = []) {
    const parts = Object.entries(schema.properties)
      .filter(([name]) => !without.includes(name))
      .map(([name, property]) => [name, editor(prefix + name, property, given?.[name])]);
    function read() {
      const set = parts
        .map(([name, part]) => [name, part.read()])
        .filter(([, value]) => value !== undefined);
      return set.length ? Object.fromEntries(set) : undefined;
    }
    return { node: parts.map(([, part]) => part.node), read };
  }

  /** The fields of whichever member of a union `show` last named. The others keep their values. */
  function variants(path, schema, given) {
    const node = h("div.region");
    const takes = (form) => Object.keys(given).every((name) => name in form.properties);
    const givenTag = given?.type ?? (given && tagOf(forms(schema).find(takes) ?? {}));
    const made = new Map();
    let shown;
    function show(tag) {
      const form = forms(schema).find((one) => tagOf(one) === tag);
      if (form && !made.has(tag))
        made.set(tag, object(`${path}.`, form, tag === givenTag ? given : null, ["type"]));
      shown = made.get(tag);
      fill(node, shown?.node);
    }
    return { node, givenTag, show, read: () => shown?.read() };
  }

  function tagged(path, schema, given) {
    const fields = variants(path, schema, given);
    const usual = schema["x-default"]?.type;
    const choice = select(
      forms(schema)
        .map(tagOf)
        .map((tag) => [tag, words(tag)]),
      {
        value: fields.givenTag ?? usual,
        oninput: () => fields.show(choice.value),
      },
    );
    fields.show(choice.value);
    function read() {
      const set = fields.read();
      return set || choice.value !== usual ? { type: choice.value, ...set } : undefined;
    }
    return { node: [jobField(path, choice, schema.description), fields.node], read };
  }

  return { editor, object, variants };
}

const isListed = (form) => form.enum || "const" in form || form.type === "boolean";
const label = (value) =>
  typeof value === "boolean" ? (value ? "Yes" : "No") : words(String(value));

function listed(forms, schema, given) {
  const values = forms.flatMap(
    (form) => form.enum ?? ("const" in form ? [form.const] : [true, false]),
  );
  const choices = [...new Set([schema["x-default"] ?? "auto", ...values])];
  const control = select([...choices.map(label).entries()], { value: choices.indexOf(given) });
  return {
    control,
    read: () => (control.selectedIndex ? choices[control.selectedIndex] : undefined),
  };
}

/** As one would type it. */
function written(value) {
  if (typeof value === "string") return value;
  const isPlain = (one) => Number.isFinite(one) || /^[\w:-]+$/.test(one);
  const isList = Array.isArray(value) && value.length > 0 && value.every(isPlain);
  return isList && !value.some(Array.isArray) ? value.join(", ") : JSON.stringify(value);
}

function typed(forms, schema, given) {
  const usual = schema["x-default"];
  const control = textInput({
    placeholder: String(usual ?? ""),
    value: given === null && usual == null ? "" : written(given),
  });
  const takes = (...types) => forms.some(({ type }) => types.includes(type));
  function read() {
    const text = control.value.trim();
    if (text === "") return undefined;
    if (forms.every((form) => form.type === "string" && !isListed(form))) return text;
    const takesNames = forms.some(({ items }) => items?.type === "string");
    if (takesNames && !/^(\[|auto$|null$)/.test(text)) return text.split(/\s*,\s*/);
    const parts = text.split(/\s*,\s*|\s+/).map(typedNumber);
    // Where one number would do, "0,1" is likelier a decimal comma than a list.
    const isList = takes("array") && (!takes("number", "integer") || /\s/.test(text));
    if (isList && parts.every(Number.isFinite)) return parts;
    try {
      return JSON.parse(text);
    } catch {
      return typedNumber(text);
    }
  }
  return { control, read };
}
