// From a file to a dataset.

import { ApiError, json, patch, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { recall, remember } from "../memory.js";
import { linksTo, markFaults } from "../widgets/faults.js";
import { dropZone, fileSender } from "../widgets/files.js";
import { failure, showTrouble } from "../widgets/states.js";
import { readingOptions } from "./reading.js";

const LONGEST_NAME = 200;
// Until a reload: the file that was last refused, and each dataset's file by its id.
let refusedFile;
const files = new Map();
const queryKey = (id) => `netfit-reading-${id}`;

export function uploadForm(signal) {
  const options = readingOptions("Reading options");
  const { status, send } = uploader(options, signal, options.clear);
  return h("div.stack", dropZone("Drop a file here", status, send), status, options.node);
}

export function readAgain({ id, read_as: read }, signal) {
  if (read.format === "concat") return null;
  const options = readingOptions(
    "Read the file differently",
    sessionStorage.getItem(queryKey(id)) ?? "",
  );
  const { status, send } = uploader(options, signal);
  const again = h(
    "button",
    { type: "button", onclick: () => send(files.get(id)) },
    "Read as a new dataset",
  );
  options.node.append(
    h(
      "div.stack",
      files.has(id) && h("div.row", again),
      dropZone("Drop the file again", status, send),
      status,
    ),
  );
  return options.node;
}

function uploader(options, leaving, onStored) {
  const status = h("div");
  const sendFile = fileSender(status, async (answer) =>
    remove(`v1/datasets/${(await json(answer)).id}`),
  );

  function refused({ name, status: number, ...problem }) {
    const file = refusedFile?.name === name && problem.code !== "file_changed" && refusedFile;
    markFaults(options.node, problem.errors);
    const error = new ApiError(number, problem);
    const retry = file && (() => send(file));
    return failure(error, { about: name, retry, fields: linksTo(options.node) });
  }

  async function send(file) {
    const query = await options.queryFor(file);
    remember("refusal", null);
    markFaults(options.node);
    try {
      const answer = await sendFile(`v1/datasets?${query}`, file);
      if (!answer) return;
      const dataset = await json(answer);
      if (new URLSearchParams(query).has("sheet")) await nameAfterSheet(dataset);
      files.set(dataset.id, file);
      sessionStorage.setItem(queryKey(dataset.id), query);
      if (leaving.aborted) return;
      onStored?.();
      location.hash = `#/datasets/${dataset.id}`;
    } catch (error) {
      if (leaving.aborted) return;
      const { status: number, code, errors, message: detail } = error;
      const refusal = { name: file.name, status: number, code, errors, detail };
      refusedFile = file;
      remember("refusal", refusal);
      showTrouble(status, refused(refusal));
    }
  }

  if (recall("refusal")) fill(status, refused(recall("refusal")));
  return { status, send };
}

/** Models are named after their dataset, and those of two sheets are not versions of each other. */
const nameAfterSheet = ({ id, name, read_as: { sheet } }) =>
  sheet &&
  patch(`v1/datasets/${id}`, {
    name: `${name.slice(0, LONGEST_NAME - sheet.length - 1)} ${sheet}`,
  });
