// Calls to the service. Addresses are relative, so that the page works under a proxy's prefix.

import { currentKey } from "./key.js";

const USUAL_SECONDS = 30;
const LONG_SECONDS = 900;
const TIMED_OUT = 408;

let askForKey;

/** `ask({ wasRefused })` resolves to whether the user gave a key, with which to try again. */
export const whenKeyIsNeeded = (ask) => (askForKey = ask);

export class ApiError extends Error {
  constructor(status, { code, detail, errors = [] }) {
    const [, kind] = (status === 404 && code?.match(/^(dataset|job|model)_not_found$/)) || [];
    super(kind ? `This ${kind} does not exist, or has been deleted.` : detail);
    Object.assign(this, { status, code, errors });
  }

  /** Whether the same request may well succeed in a moment. */
  get isPassing() {
    return [0, TIMED_OUT].includes(this.status) || this.status >= 500;
  }
}

/** A template tag that escapes what is put into a path. */
export const url = (parts, ...values) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const get = (path) => call("GET", path);
export const post = (path, body) => call("POST", path, body);
export const put = (path, body) => call("PUT", path, body);
export const patch = (path, body) => call("PATCH", path, body);
export const remove = (path) => send("DELETE", path);
/** A request whose work grows with the model or the data. */
export const compute = (path, body) => call("POST", path, body, LONG_SECONDS);

export const json = async (answer) => JSON.parse(await answer.response.text());

/** Null for what has been deleted. */
export const ifThere = (answer) =>
  answer.catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** The items of a list, page after page, until there are no more or they are `enough`. */
export async function listed(path, enough = () => false) {
  const items = [];
  let cursor = "";
  while (cursor !== null && !enough(items)) {
    const page = await get(path + url`&cursor=${cursor}`);
    items.push(...page.items);
    cursor = page.next;
  }
  return { items, hasMore: cursor !== null };
}

/** It has no time limit, since the user sees its progress and can cancel it. */
export async function sendFile(path, file, options) {
  // Browsers refuse to send a file that changed after it was chosen, as if the network had failed.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      const detail = `The file has changed since you chose it, or cannot be read. Choose it again.`;
      throw new ApiError(400, { code: "file_changed", detail });
    });
  const body = new FormData();
  body.append("file", file);
  return send("POST", path, { ...options, body, seconds: 0 });
}

/** Saves an answer as a file. A plain link could not carry the key. */
export async function download(path) {
  const answer = await send("GET", path, { seconds: LONG_SECONDS });
  save(answer, answer.getResponseHeader("Content-Disposition").match(/filename="(.+)"/)[1]);
}

/** Saves the answer to a request, as a file of this type and name. */
export async function downloadAnswer(path, value, accept, name) {
  save(await send("POST", path, { body: asJson(value), accept, seconds: LONG_SECONDS }), name);
}

export function save(answer, name) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(answer.response);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

let recovery;

/** Resolves once the service answers again. */
export function recovered() {
  async function wait() {
    do await new Promise((resolve) => setTimeout(resolve, 1000));
    while (
      (await exchange("GET", "healthz", null, { seconds: 5 }).catch(() => {}))?.status !== 200
    );
    recovery = undefined;
  }
  return (recovery ??= wait());
}

const asJson = (value) => value && new Blob([JSON.stringify(value)], { type: "application/json" });

async function call(method, path, value, seconds) {
  return json(await send(method, path, { body: asJson(value), seconds }));
}

async function send(method, path, options = {}) {
  const key = currentKey();
  const answer = await exchange(method, path, key, options);
  if (answer.status >= 200 && answer.status < 300) return answer;
  if (answer.status === 401 && (key !== currentKey() || (await askForKey({ wasRefused: !!key })))) {
    return send(method, path, options);
  }
  // What a proxy answers is no problem document.
  const detail = answer.status
    ? `The service answered with the status ${answer.status}.`
    : "The service does not answer. Check that it is running.";
  throw new ApiError(answer.status, { detail, ...(await json(answer).catch(() => ({}))) });
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function exchange(method, path, key, options) {
  const { body, accept, onProgress, signal, seconds = USUAL_SECONDS } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (accept) request.setRequestHeader("Accept", accept);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    function giveUp(reason) {
      reject(reason);
      request.abort();
    }
    const detail = `The service gave no answer in ${seconds} seconds.`;
    const timer =
      seconds && setTimeout(() => giveUp(new ApiError(TIMED_OUT, { detail })), 1000 * seconds);
    signal?.addEventListener("abort", () => giveUp(signal.reason));
    request.onloadend = () => {
      clearTimeout(timer);
      resolve(request);
    };
    request.send(body);
  });
}
