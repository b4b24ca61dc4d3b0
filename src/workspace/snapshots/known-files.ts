// Mostly a workspace holds just the files of its last snapshot. One walk shows that, and saves two by git.
import { entriesOf, statOf } from "../disk.ts";
import { isNodeModules, sortUntracked, type Untracked } from "../git/untracked.ts";
import { childOf, type RawPath } from "../raw-path.ts";
import { ABSENT, type Stamps, UNKNOWN } from "./stamps.ts";

/** Git holds no path with a `.git` in it, in any letter case, and no symlink named `.gitmodules`. */
export function isRefusedByGit(root: string, path: RawPath): boolean {
  if (/(^|\/)\.git(\/|$)/i.test(path)) return true;
  return /(^|\/)\.gitmodules$/i.test(path) && statOf(root, path)?.isSymbolicLink() === true;
}

/**
 * What `listUntracked` would say, where `root` holds only files that have a stamp, and `node_modules`.
 * Null at the first sight of anything else, since only git knows what is ignored.
 */
export function untrackedIfAllKnown(root: string, stamps: Stamps): Untracked | null {
  const modules: RawPath[] = [];
  const holdsOnlyKnown = (folder: RawPath): boolean => {
    let hasFiles = false;
    for (const entry of entriesOf(root, folder)) {
      const path = childOf(folder, entry.name);
      if (path === ".git") continue;
      if (entry.name.startsWith(".") && isRefusedByGit(root, path)) return false;
      if (entry.isDirectory() && isNodeModules(path)) {
        modules.push(`${path}/`);
        continue;
      }
      if (!(entry.isDirectory() ? holdsOnlyKnown(path) : isInSnapshot(stamps.get(path)))) return false;
      hasFiles = true;
    }
    return hasFiles;
  };
  if (!holdsOnlyKnown("")) return null;
  if (modules.length > 0) for (const path of stamps.keys()) if (/node_modules/i.test(path)) return null;
  return sortUntracked(root, [], modules.sort(), []);
}

function isInSnapshot(stamp: string | undefined): boolean {
  return stamp !== undefined && stamp !== UNKNOWN && stamp !== ABSENT;
}
