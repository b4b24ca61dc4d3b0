import { fileURLToPath } from "node:url";

/** The flags that put the stand-in in claude's place: `box.run(repo, steps, ...STAND_IN)`. Its steps head its file. */
export const STAND_IN = ["--runtime-bin", fileURLToPath(new URL("stand-in.mjs", import.meta.url))];
