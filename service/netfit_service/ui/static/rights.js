// Whether the key may do everything, or only list models and ask them.

import { get } from "./api.js";
import { currentKey } from "./key.js";

let known;

export const mayManage = () => known?.mayManage ?? true;

export async function learnRights() {
  if (known && known.key === currentKey()) return;
  const isAllowed = await get("v1/workers?limit=1").then(
    () => true,
    (error) => (error.status === 403 ? false : Promise.reject(error)),
  );
  known = { key: currentKey(), mayManage: isAllowed };
}
