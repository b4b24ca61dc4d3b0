// `npm link` and a parent's `node_modules` hold symlinks to the source, by which a check would run its code and not the
// patch. Those folders are the user's, so the workspace gets folders of its own that are searched instead.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { realPath } from "../../process/real-path.ts";
import type { IsolatedWorkspace, Workspace } from "../../schema/workspace.ts";
import { entriesOf } from "../disk.ts";
import { forDoubleQuotes, inWorkspace } from "../paths.ts";
import { isInside, toText } from "../raw-path.ts";
import { besideFiles } from "./location.ts";

/** A folder's programs or packages, each with the place in the workspace that it should lead to, if any. */
function entriesIn(workspace: Workspace, folder: string, below = ""): { name: string; target?: string }[] {
  return entriesOf(join(folder, below), "").flatMap((entry) => {
    // Not `join`, which is slow over the thousands of programs on a PATH.
    const name = below + toText(entry.name);
    if (entry.isDirectory() && /^(@[^/]+|\.bin)$/.test(name)) return entriesIn(workspace, folder, `${name}/`);
    return { name, target: entry.isSymbolicLink() ? inWorkspace(workspace, realPath(`${folder}/${name}`)) : undefined };
  });
}

/** Makes our replacement for `folder`. Undefined where no link in it leads to the source. */
function replacementFolder(
  workspace: Workspace,
  folder: string,
  make: (path: string, target: string | undefined, original: string) => void,
): string | undefined {
  const entries = entriesIn(workspace, folder);
  if (!entries.some(({ target }) => target)) return undefined;
  const own = join(besideFiles(workspace, "links"), folder.replace(/\/\.?/g, "-").slice(-200));
  rmSync(own, { recursive: true, force: true });
  for (const { name, target } of entries) {
    mkdirSync(dirname(join(own, name)), { recursive: true });
    make(join(own, name), target, join(folder, name));
  }
  return own;
}

export function withoutLinksBack(workspace: Workspace, modules: string): string | undefined {
  return replacementFolder(workspace, modules, (path, target, original) => symlinkSync(target ?? original, path));
}

/**
 * Writes scripts, not links: a PATH search skips a link to a program that is not built yet, and would find the
 * source's.
 */
function linkedPrograms(workspace: Workspace, bin: string): string | undefined {
  return replacementFolder(workspace, bin, (path, target) => {
    if (target) writeFileSync(path, `#!/bin/sh\nexec "${forDoubleQuotes(target)}" "$@"\n`, { mode: 0o755 });
  });
}

/** For `PATH` and `NODE_PATH`: from an entry that has links to the source, to the folder that must come before it. */
export function foldersInFront(workspace: IsolatedWorkspace, env: NodeJS.ProcessEnv): Map<string, string> {
  const { root } = workspace.source;
  const inFront = new Map<string, string>();
  // With the home folder in the source, links into it are the user's tools.
  if (env.HOME && isInside(root, realPath(env.HOME))) return inFront;
  for (const [list, make] of [
    [env.PATH, linkedPrograms],
    [env.NODE_PATH, withoutLinksBack],
  ] as const) {
    // /bin and /usr/bin are often one folder, with hundreds of links.
    const byRealPath = new Map<string, string | undefined>();
    for (const folder of list?.split(delimiter).filter(isAbsolute) ?? []) {
      const real = realPath(folder);
      if (!byRealPath.has(real)) byRealPath.set(real, isInside(root, real) ? undefined : make(workspace, folder));
      const own = byRealPath.get(real);
      if (own) inFront.set(folder, own);
    }
  }
  return inFront;
}
