import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The absolute path of a program, given as a path or as a name on PATH. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, cwd = "."): string | null {
  const folders = name.includes("/") ? ["."] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isProgram) ?? null;
}
