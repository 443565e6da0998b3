// The API's own description. Forms are built from it, and it tells which words are the API's names.

import { get } from "./api.js";

const [fields, choices] = [new Set(), new Set()];
export let schemas;

export const isField = (path) => path.split(".").every((name) => fields.has(name));
export const isChoice = (name) => choices.has(name);

export async function loadSchemas() {
  if (schemas) return;
  const description = await get("openapi.json");
  collectNames(description);
  schemas = description.components.schemas;
}

function collectNames(node) {
  if (node === null || typeof node !== "object") return;
  for (const name of Object.keys(node.properties ?? {})) fields.add(name);
  if (node.in === "query") fields.add(node.name);
  for (const value of [node.enum ?? node.const ?? []].flat()) choices.add(value);
  Object.values(node).forEach(collectNames);
}
