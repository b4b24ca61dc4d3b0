import picomatch from "picomatch";

/** Tests a path against files, folders and globs, all relative to one root. A match covers everything under it. */
export function pathMatcher(entries: string[]): (path: string) => boolean {
  if (entries.includes(".")) return () => true;
  const globs = entries.filter((entry) => /[*?[{]/.test(entry));
  const matchesGlob = picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], { dot: true });
  // Tried as plain names first: `app/[id]/page.tsx` is a file, not a character class.
  return (path) => entries.some((entry) => path === entry || path.startsWith(`${entry}/`)) || matchesGlob(path);
}
