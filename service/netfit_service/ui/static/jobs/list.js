import { h } from "../dom.js";
import { duration, moment } from "../format.js";
import { recall, remember } from "../memory.js";
import { headline } from "../models/scores.js";
import { liveList } from "../widgets/list.js";
import { heading, tagBadges } from "../widgets/sections.js";
import { empty } from "../widgets/states.js";
import { MOST_COMPARED } from "./compare.js";
import { networkCell, statusBadge } from "./describe.js";

export async function jobList({ signal }) {
  const chosen = new Set(recall("ticked"));
  const compare = h("button", { type: "button", onclick: openComparison }, "Compare");
  const clear = h("button", { type: "button", onclick: untick });
  function openComparison() {
    location.hash = `#/jobs/compare?${new URLSearchParams([...chosen].map((id) => ["job", id]))}`;
  }
  function showTicked() {
    compare.disabled = chosen.size < 2 || chosen.size > MOST_COMPARED;
    clear.hidden = chosen.size === 0;
    clear.textContent = `Untick ${chosen.size}`;
  }
  function tick(id, isTicked) {
    if (isTicked) chosen.add(id);
    else chosen.delete(id);
    remember("ticked", [...chosen]);
    showTicked();
  }
  function untick() {
    for (const id of chosen) tick(id, false);
    for (const box of document.querySelectorAll("td input")) box.checked = false;
  }
  function named({ id, name, result, status, tags }) {
    const onchange = () => tick(id, box.checked);
    const box = h("input", { type: "checkbox", "aria-label": `Compare ${name}`, onchange });
    box.checked = chosen.has(id);
    const version = result && h("span.muted", `@${result.version}`);
    return h(
      "div.check",
      box,
      h(
        "div.row",
        h("a", { href: `#/jobs/${id}` }, name, version),
        h("span.narrow", statusBadge(status)),
        tagBadges(tags),
      ),
    );
  }
  showTicked();

  const columns = [
    { title: "Job", cell: named },
    { title: "Status", kind: "minor", cell: ({ status }) => statusBadge(status) },
    { title: "Network", kind: "nowrap minor", cell: networkCell },
    { title: "Score", kind: "number", cell: ({ result }) => headline(result?.metrics) },
    { title: "Time", kind: "number minor", cell: ({ result }) => duration(result?.seconds) },
    { title: "Submitted", kind: "number minor", cell: (job) => moment(job.created_at) },
  ];
  const none = empty(
    "No jobs yet. ",
    h("a", { href: "#/datasets" }, "Choose a dataset"),
    " to train on.",
  );
  const facts = [`Tick from 2 to ${MOST_COMPARED} to compare them.`];
  return [
    heading("Jobs", { facts, actions: [clear, compare] }),
    await liveList("Jobs", columns, "v1/jobs?brief=true&", {
      none,
      signal,
      milliseconds: () => 1000,
    }),
  ];
}
