// Choosing a file, and watching it go to the service.

import { sendFile } from "../api.js";
import { fill, h } from "../dom.js";
import { wholePercent } from "../format.js";
import { problem } from "./states.js";

// A file this small is gone before the browser tells of its progress.
const SENT_AT_ONCE = 2 ** 20;

export function dropZone(prompt, status, onFile) {
  const input = h("input.unseen", {
    type: "file",
    onchange() {
      if (input.files[0]) onFile(input.files[0]);
      input.value = "";
    },
  });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop({ dataTransfer: { files } }) {
        zone.classList.remove("over");
        if (files.length === 1) onFile(files[0]);
        else fill(status, problem("Drop one file at a time."));
      },
    },
    input,
    h("strong", `${prompt}, or `, h("span.link", "choose one")),
    h("span.muted", "CSV, TSV, text, Excel, Parquet, JSON or ARFF, plain or gzipped"),
  );
  return zone;
}

/**
 * A function that sends one file at a time, with its progress in `status`. It resolves to the
 * answer, or to null if cancelled. The service may finish with a file that it has whole before it
 * hears of that, so `undo(answer)`, if given, takes back what it did.
 */
export function fileSender(status, undo) {
  let cancelLast;
  return async function send(path, file, accept) {
    cancelLast?.();
    const stop = new AbortController();
    let [isCancelled, isSent] = [false, file.size < SENT_AT_ONCE];
    function cancel() {
      isCancelled = true;
      if (!(isSent && undo)) stop.abort();
      fill(status);
    }
    cancelLast = cancel;
    const text = h("span", `Uploading ${file.name}`);
    const meter = h("progress", { "aria-label": "Upload" });
    const button = h("button.small", { type: "button", onclick: cancel }, "Cancel");
    fill(status, h("div.stack", h("div.row.apart", text, button), meter));
    function onProgress(share) {
      isSent ||= share === 1;
      fill(
        text,
        share < 1 ? `Uploading ${file.name}: ${wholePercent(share)}` : `Reading ${file.name}…`,
      );
      if (share < 1) meter.value = share;
      else meter.removeAttribute("value");
    }
    try {
      const answer = await sendFile(path, file, { accept, onProgress, signal: stop.signal });
      if (!isCancelled) return answer;
      await undo?.(answer);
    } catch (error) {
      if (!isCancelled) throw error;
    }
    return null;
  };
}
