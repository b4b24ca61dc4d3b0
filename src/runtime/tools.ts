import { nearest } from "../schema/check-shape.ts";
import { refuse } from "../schema/errors.ts";
import type { Permission, Request } from "../schema/request.ts";

/** Tools go by claude's names on every runtime. These are the ones that each permission stands for. */
export const TOOLS_OF: Record<Permission, string[]> = {
  bash: ["Bash", "Monitor"],
  read: ["Read"],
  edit: ["Edit", "Write", "NotebookEdit"],
  glob: ["Glob"],
  grep: ["Grep"],
  todowrite: ["TodoWrite"],
  lsp: ["LSP"],
  webfetch: ["WebFetch"],
  websearch: ["WebSearch"],
  task: ["Task", "Agent"],
  skill: ["Skill"],
  delegate: [],
};

export const DEFAULT_PERMISSIONS: Request["permissions"] = {
  bash: true,
  read: true,
  edit: true,
  glob: true,
  grep: true,
  todowrite: true,
  lsp: true,
  webfetch: false,
  websearch: false,
  task: false,
  skill: false,
  delegate: false,
};

/** A caller's tool names in their right spelling. claude would drop a wrong one without a word. */
export function spellTools(names: string[]): string[] {
  const known = Object.values(TOOLS_OF).flat();
  const spelled = names.map(
    (name) =>
      known.find((tool) => tool.toLowerCase() === name.toLowerCase()) ??
      refuse(
        `--tools (allowed_tools) names "${name}", which is no tool; the nearest is "${nearest(name, known)}".`,
        `Choose from ${known.join(", ")}; to narrow the shell, set command_allowlist.`,
      ),
  );
  return [...new Set(spelled)];
}

/** Whether the worker has a tool of this kind: a hard list decides where there is one. */
export function mayUse(request: Pick<Request, "tools" | "permissions">, permission: Permission): boolean {
  return request.tools?.some((tool) => TOOLS_OF[permission].includes(tool)) ?? request.permissions[permission];
}
