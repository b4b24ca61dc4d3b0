// Every process of a tree inherits one tag, `<job>/<tree>`, after the tags of the jobs that it is nested in.
// The second half keeps two trees of one job, such as two checks, from ending each other.
export const MARKER_VARIABLE = "CLAUDE_DELEGATE_TREES";

let treesStarted = 0;

export function newTag(marker: string): string {
  return `${encodeURIComponent(marker)}/${process.pid}-${++treesStarted}`;
}

export function isTagOf(marker: string, tag: string): boolean {
  return tag.startsWith(`${encodeURIComponent(marker)}/`);
}

export function tagsIn(value: string | undefined): string[] {
  return value ? value.split(",") : [];
}

/** Our own tags are passed on even where `env` was built from nothing. */
export function withTag(env: NodeJS.ProcessEnv, tag: string): NodeJS.ProcessEnv {
  const tags = new Set([...tagsIn(process.env[MARKER_VARIABLE]), ...tagsIn(env[MARKER_VARIABLE]), tag]);
  return { ...env, [MARKER_VARIABLE]: [...tags].join(",") };
}
