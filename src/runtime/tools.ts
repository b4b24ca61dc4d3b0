import { nearest } from "../schema/check-shape.ts";
import { refuse } from "../schema/errors.ts";
import type { Permission, Request } from "../schema/request.ts";

/** Tools go by claude's names on every runtime. These are the ones that each permission stands for. */
export const TOOLS_OF: Record<Permission, string[]> = {
  /** codex's shell, gemini's `run_shell_command` and opencode's `bash`. */
  bash: ["Bash", "Monitor"],
  /** gemini's `read_file` and opencode's `read`. codex reads text only through its shell. */
  read: ["Read"],
  /** codex's `apply_patch`, gemini's `replace` and `write_file`, and opencode's `edit`, `write` and `apply_patch`. */
  edit: ["Edit", "Write", "NotebookEdit"],
  /** gemini's `glob` and `list_directory`, and opencode's `glob`. */
  glob: ["Glob"],
  /** gemini's `grep_search` and opencode's `grep`. */
  grep: ["Grep"],
  /** gemini's `write_todos` and opencode's `todowrite`. */
  todowrite: ["TodoWrite"],
  /** None. */
  lsp: ["LSP"],
  /** gemini's `web_fetch` and opencode's `webfetch`. */
  webfetch: ["WebFetch"],
  /** codex's `web_search`, gemini's `google_web_search` and opencode's `websearch`. */
  websearch: ["WebSearch"],
  /** codex's sub-agents, gemini's `invoke_agent` and opencode's `task`. */
  task: ["Task", "Agent"],
  /** codex's skills, gemini's `activate_skill` and opencode's `skill`. */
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

/** A caller's tool names in their right spelling. claude would silently drop a wrong one. */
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

/** Whether the worker has a tool of this kind: `--tools` decides where it is given. */
export function mayUse(request: Pick<Request, "tools" | "permissions">, permission: Permission): boolean {
  return request.tools?.some((tool) => TOOLS_OF[permission].includes(tool)) ?? request.permissions[permission];
}

/** Whether the worker has this very tool, where a runtime tells those of one kind apart. */
export function mayUseTool(
  request: Pick<Request, "tools" | "permissions">,
  permission: Permission,
  tool: string,
): boolean {
  return request.tools?.includes(tool) ?? request.permissions[permission];
}

/**
 * For a runtime with no sandbox. A reader in the user's own folder would have only the guard between its shell and
 * their files, so it gets one only where the caller asks.
 */
export function mayUseBareShell(request: Request): boolean {
  const policy = request.execution_policy;
  const readsInPlace = request.role.shell === "read_only" && policy.workspace_mode === "shared";
  return mayUse(request, "bash") && (!readsInPlace || request.tools !== null || policy.command_allowlist !== null);
}
