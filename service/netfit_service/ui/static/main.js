// Shows the view that the address names. A view is `async ({ id, query, signal }) => nodes`,
// and `signal` aborts when the user leaves it.

import { whenKeyIsNeeded } from "./api.js";
import { datasetList } from "./datasets/list.js";
import { datasetPage } from "./datasets/page.js";
import { fill, h } from "./dom.js";
import { comparison } from "./jobs/compare.js";
import { jobList } from "./jobs/list.js";
import { jobPage } from "./jobs/page.js";
import { modelList } from "./models/list.js";
import { modelPage } from "./models/page.js";
import { learnRights, mayManage } from "./rights.js";
import { loadSchemas } from "./schemas.js";
import { askForKey, offerSignOut } from "./sign-in.js";
import { reveal } from "./widgets/faults.js";
import { heading } from "./widgets/sections.js";
import { failure, loading } from "./widgets/states.js";

const VIEWS = new Map([
  ["datasets", datasetList],
  ["datasets/*", datasetPage],
  ["jobs", jobList],
  ["jobs/compare", comparison],
  ["jobs/*", jobPage],
  ["models", modelList],
  ["models/*", modelPage],
]);

const main = document.querySelector("main");
let visit;

function notFound() {
  return [heading("There is no such page"), h("a", { href: "#/" }, "Go to the start")];
}

async function show() {
  const isFirst = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const query = new URLSearchParams(search);
  const [section, id] = (path || "datasets").split("/");
  const view =
    VIEWS.get(id ? `${section}/${id}` : section) ?? VIEWS.get(`${section}/*`) ?? notFound;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }

  fill(main, loading());
  let nodes;
  try {
    if (view !== notFound) await learnRights();
    if (view !== notFound) await loadSchemas();
    if (signal.aborted) return;
    for (const link of document.querySelectorAll("nav a:not([href='#/models'])"))
      link.hidden = !mayManage();
    if (view !== notFound && !mayManage() && section !== "models")
      return location.replace("#/models");
    nodes = await view({ id: id && decodeURIComponent(id), query, signal });
  } catch (error) {
    const retry = error.status !== 404 && show;
    nodes = [heading("This cannot be shown"), failure(error, { retry, isHarmless: true })];
  }
  if (signal.aborted) return;
  fill(main, nodes);
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · netfit`;
  if (!isFirst) title.focus();
  if (query.has("field")) reveal(main, query.get("field"));
  [...main.querySelectorAll("section")]
    .find((card) => card.ariaLabel === query.get("show"))
    ?.scrollIntoView();
}

addEventListener("hashchange", show);
// A file dropped beside its target would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
whenKeyIsNeeded(askForKey);
offerSignOut(show);
show();
