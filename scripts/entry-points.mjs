import { existsSync, readFileSync } from "node:fs";

const all = JSON.parse(readFileSync(new URL("../src/process/entry-points.json", import.meta.url), "utf8"));
export const entryPoints = Object.fromEntries(
  Object.entries(all).filter(([, path]) => existsSync(new URL(`../${path}`, import.meta.url))),
);
