// The versions that share a name, and which of them the name serves.

import { listed, url } from "../api.js";
import { region } from "../dom.js";

/** The newest comes first. */
export const versionsOf = async (name) =>
  (await listed(url`v1/models?name=${name}&brief=true&limit=1000`)).items;

export const holderOf = (alias, versions) =>
  versions.find(({ aliases }) => aliases.includes(alias));

/** The version that callers of the bare name reach. */
export const servedVersion = (versions) => holderOf("default", versions) ?? versions[0];

/** `view(render)` makes a part that shows the versions, and follows each `refresh()`. */
export async function modelFamily({ name }) {
  const views = [];
  const family = {
    async refresh() {
      const versions = await versionsOf(name);
      const served = servedVersion(versions);
      family.versions = versions.map((one) => ({ ...one, isServed: one === served }));
      for (const view of views) view.show(family.versions);
    },
    view(render) {
      const node = region(render);
      views.push(node);
      node.show(family.versions);
      return node;
    },
  };
  await family.refresh();
  return family;
}
