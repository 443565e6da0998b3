// Form controls for a JSON Schema. An editor is `{ node, read }`, and `read()` gives undefined
// for what was left empty.

import { fill, h } from "../dom.js";
import { typedNumber, words } from "../format.js";
import { field, select, textInput } from "../widgets/controls.js";

/** `custom` has a function for each field whose editor the schema alone cannot make. */
export function editors(schemas, custom) {
  /** Every form that a value may take, with references followed. */
  function forms(schema) {
    if (schema.$ref) return forms(schemas[schema.$ref.split("/").at(-1)]);
    return (schema.anyOf ?? schema.oneOf)?.flatMap(forms) ?? [schema];
  }
  const tagOf = (form) => form.properties?.type?.const;

  function editor(name, schema) {
    const all = forms(schema).filter(({ type }) => type !== "null");
    if (Object.hasOwn(custom, name)) return custom[name](all, schema);
    if (all.every(tagOf)) return tagged(name, schema);
    if (all.length === 1 && all[0].properties) return object(all[0]);
    const { control, read } = all.every(isListed) ? listed(all, schema) : typed(all, schema);
    return { node: field(words(name), control, schema.description), read };
  }

  function object(schema, without = []) {
    const parts = Object.entries(schema.properties)
      .filter(([name]) => !without.includes(name))
      .map(([name, property]) => [name, editor(name, property)]);
    function read() {
      const given = parts
        .map(([name, part]) => [name, part.read()])
        .filter(([, value]) => value !== undefined);
      return given.length ? Object.fromEntries(given) : undefined;
    }
    return { node: parts.map(([, part]) => part.node), read };
  }

  /** The fields of whichever member of a union `show` last named. */
  function variants(schema) {
    const node = h("div.region");
    let shown;
    function show(tag) {
      const form = forms(schema).find((one) => tagOf(one) === tag);
      shown = form && object(form, ["type"]);
      fill(node, shown?.node);
    }
    return { node, show, read: () => shown?.read() };
  }

  function tagged(name, schema) {
    const fields = variants(schema);
    const usual = schema["x-default"]?.type;
    const choice = select(
      forms(schema)
        .map(tagOf)
        .map((tag) => [tag, words(tag)]),
      {
        value: usual,
        onchange: () => fields.show(choice.value),
      },
    );
    fields.show(choice.value);
    function read() {
      const given = fields.read();
      return given || choice.value !== usual ? { type: choice.value, ...given } : undefined;
    }
    return { node: [field(words(name), choice, schema.description), fields.node], read };
  }

  return { editor, object, variants };
}

const isListed = (form) => form.enum || "const" in form || form.type === "boolean";
const label = (value) =>
  typeof value === "boolean" ? (value ? "Yes" : "No") : words(String(value));

function listed(forms, schema) {
  const values = forms.flatMap(
    (form) => form.enum ?? ("const" in form ? [form.const] : [true, false]),
  );
  const choices = [schema["x-default"] ?? "auto", ...values].filter(
    (value, at, all) => all.indexOf(value) === at,
  );
  const control = select([...choices.map(label).entries()]);
  return {
    control,
    read: () => (control.selectedIndex ? choices[control.selectedIndex] : undefined),
  };
}

function typed(forms, schema) {
  const control = textInput({ placeholder: String(schema["x-default"] ?? "") });
  const takes = (...types) => forms.some(({ type }) => types.includes(type));
  function read() {
    const text = control.value.trim();
    if (text === "") return undefined;
    if (forms.every((form) => form.type === "string" && !isListed(form))) return text;
    const parts = text.split(/\s*,\s*|\s+/).map(typedNumber);
    // Where one number would do, "0,1" is likelier a decimal comma than a list.
    const isList = takes("array") && (!takes("number", "integer") || /\s/.test(text));
    if (isList && parts.every(Number.isFinite)) return parts;
    const takesNames = forms.some(({ items }) => items?.type === "string");
    if (takesNames && !/^(\[|auto$|null$)/.test(text)) return text.split(/\s*,\s*/);
    try {
      return JSON.parse(text);
    } catch {
      return typedNumber(text);
    }
  }
  return { control, read };
}
