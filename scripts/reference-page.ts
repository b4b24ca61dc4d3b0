// docs/reference.md: the keys, fields, errors and limits, each as the source describes it.
import roles from "../profiles/roles.json" with { type: "json" };
import profiles from "../profiles/runtimes.json" with { type: "json" };
import presets from "../profiles/workers.json" with { type: "json" };
import { OPERATIONS } from "../src/api/operations.ts";
import { LIMITS as GUARD_LIMITS } from "../src/guard/denial.ts";
import { TOOLS } from "../src/host/mcp/tools.ts";
import { ACP, ADAPTER_NAMES, abilitiesOf } from "../src/runtime/adapters.ts";
import { DEFAULT_PERMISSIONS, TOOLS_OF } from "../src/runtime/tools.ts";
import { LIMITS, sizeText } from "../src/schema/limits.ts";
import { membersOf, tagged, taggedLimits } from "./doc-comments.ts";

export const GENERATED = "<!-- Written by `npm run docs`. -->";

const code = (text) => `\`${text}\``;
const count = (number) => number.toLocaleString("en-US");
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (heads, rows) => [row(heads), `|${"---|".repeat(heads.length)}`, ...rows.map(row)].join("\n");

/** Each source is a file, a declaration in it, and what to put before its keys. */
function described(head, ...sources) {
  const rows = sources.flatMap(([file, name, prefix = ""]) =>
    membersOf(file, name).map(([key, text]) => [code(prefix + key), text]),
  );
  return table([head, "Meaning"], rows);
}

const named = (heads, entries) =>
  table(
    heads,
    entries.map(([name, text]) => [code(name), text]),
  );
const byName = (entries) => entries.toSorted(([one], [other]) => (one < other ? -1 : 1));

function workerTools() {
  const rows = membersOf("runtime/tools.ts", "TOOLS_OF").map(([permission, text]) => [
    TOOLS_OF[permission].map(code).join(", "),
    `${code(permission)}, ${DEFAULT_PERMISSIONS[permission] ? "on" : "off"}`,
    text,
  ]);
  return table(["Names for `--tools`", "Key of `workerPermissions`, and its default", "On the other runtimes"], rows);
}

function builtInWorkers() {
  const rows = Object.entries(presets.workers).flatMap(([worker, levels]) =>
    Object.entries(levels).map(([level, { model, effort, fallback }]) =>
      [worker, level, model, effort, fallback].map((value) => (value ? code(value) : "")),
    ),
  );
  return table(["Worker", "Level", "Model", "Effort", "Fallback"], rows);
}

function builtInTiers() {
  const rows = Object.entries(presets.tiers).map(([tier, { role, level }]) => [tier, role, level].map(code));
  return table(["Tier", "Role", "Level"], rows);
}

function abilities() {
  const names = [...ADAPTER_NAMES, ACP];
  const cell = (value) => (Array.isArray(value) ? value.map(code).join(", ") : value ? "yes" : "");
  const rows = membersOf("runtime/adapters.ts", "Abilities").map(([key, text]) => [
    text,
    ...names.map((name) => cell(abilitiesOf(name)[key])),
  ]);
  return table(["", ...names], rows);
}

function programs() {
  const rows = Object.entries(profiles.runtimes).map(([name, { install = "", tried = "", oldest = "" }]) => [
    code(name),
    install,
    tried,
    oldest,
  ]);
  return table(["Runtime", "Install", "Version tried", "Oldest that works"], rows);
}

function tools() {
  const rows = Object.entries(TOOLS).map(([name, { description, annotations, only, without = [], adds = {} }]) => {
    const own = Object.entries(OPERATIONS[name].inputs).filter(
      ([key, { cliOnly }]) => cliOnly || without.includes(key),
    );
    const list = (keys) => keys.map(code).join(", ");
    const inputs = [
      only ? list(only) : `those of [${name}](commands.md#${name})`,
      !only && own.length > 0 && `without ${list(own.map(([key]) => key))}`,
      Object.keys(adds).length > 0 && `with ${list(Object.keys(adds))}`,
    ];
    const hint = annotations.readOnlyHint ? "read-only" : annotations.destructiveHint ? "destructive" : "";
    return [code(name), description, inputs.filter(Boolean).join("; "), hint];
  });
  return table(["Tool", "Description", "Inputs", "Hint"], rows);
}

function limits() {
  const sizes = membersOf("schema/limits.ts", "LIMITS").map(([key, text]) => [text, sizeText(LIMITS[key])]);
  const others = taggedLimits().map(({ name, text, value }) => [
    text,
    value % 1024 === 0 && !name.endsWith("CHARACTERS") ? sizeText(value) : count(value),
  ]);
  const guard = membersOf("guard/denial.ts", "LIMITS").map(([key, text]) => [text, count(GUARD_LIMITS[key])]);
  return table(["What", "At most"], [...sizes, ...guard, ...others]);
}

function builtInRoles() {
  const rows = Object.entries(roles).map(([name, { instructions, ...rules }]) => [
    code(name),
    instructions,
    Object.entries(rules)
      .map(([key, value]) => code(`${key} = ${JSON.stringify(value)}`))
      .join(", "),
  ]);
  return table(["Role", "It is told", "Rules"], rows);
}

const PACKET = "schema/packet.ts";
const OUTCOME = "schema/outcome.ts";
const VERIFICATION = "schema/verification.ts";
const TEAM = "request/settings/team-file.ts";
const PROFILES = "runtime/profile/profiles.ts";

export function referencePage() {
  const sections = {
    Verdicts: [described("Verdict", [VERIFICATION, "VERDICTS"])],
    "Test commands": [
      "Without `--verify`, these are [looked for](verdicts.md#the-checks). The first of the top three that fits is a folder's only command; otherwise each language gets one.",
      named(["File", "Command"], tagged("detects")),
    ],
    Mutants: [
      "[`--mutate`](verdicts.md#mutation) gives a line the first of these faults that it can have.",
      described("Kind", ["verify/mutation/operators.ts", "KINDS"]),
    ],
    Errors: [
      described("`error_type`", ["schema/errors.ts", "JOB_ERROR_TYPES"]),
      named(["`error_type` of a call", "Meaning"], byName(tagged("refusal"))),
      described("`timeout_kind`", [OUTCOME, "TimeoutKind"]),
      described("Kind of violation", ["schema/workspace.ts", "Violation"]),
    ],
    "The task packet": [
      described("Key", [PACKET, "Packet"], [PACKET, "taskLists"]),
      described("Key, at the top or in `verification_contract`", [PACKET, "judging"]),
    ],
    "Workspace modes": [described("`--workspace-mode`", ["schema/workspace.ts", "WorkspaceMode"])],
    "The outcome": [
      "[schemas/](schemas) has every field and its type.",
      described(
        "Field",
        [OUTCOME, "Outcome"],
        [OUTCOME, "Boundary", "boundary."],
        [VERIFICATION, "Verification", "verification."],
        [VERIFICATION, "TestSummary", "verification.tests."],
        [VERIFICATION, "VerificationRun", "verification.runs[]."],
        ["schema/job.ts", "RunningCommand", "running."],
      ),
    ],
    "The typed result": [described("Field", [OUTCOME, "Completion"])],
    Events: [
      "`logs --json` and the library's `events` give these, each with `job_id` and `at`.",
      named(["`kind`", "Meaning"], tagged("event")),
    ],
    "Settings keys": [
      described(
        "In `.claude/delegate.toml`",
        [TEAM, "TeamKeys"],
        [TEAM, "WorkerKeys", "workers.NAME."],
        [TEAM, "RoleKeys", "roles.NAME."],
      ),
      described("In `.claude/delegate/config.json`", ["request/settings/personal-file.ts", "PersonalKeys"]),
    ],
    Roles: [builtInRoles()],
    "Levels and tiers": [builtInWorkers(), builtInTiers()],
    "Profile keys": [
      described(
        "Key",
        [PROFILES, "ProfileFile"],
        [PROFILES, "RuntimeProfile", "runtimes.NAME."],
        [PROFILES, "ProviderProfile", "providers.NAME."],
      ),
    ],
    "Environment variables": [named(["Variable", "Meaning"], byName(tagged("variable")))],
    Runtimes: [
      programs(),
      named(["Runtime", "What a job takes from your own settings"], membersOf("runtime/adapters.ts", "ADAPTERS")),
      "What `acp` can do also [depends on the agent](runtimes.md#any-agent-through-acp).",
      abilities(),
    ],
    "Worker tools": ["A name that a runtime [has no tool for](#runtimes) is refused.", workerTools()],
    "MCP tools": [tools()],
    "Doctor checks": [named(["`name`", "Looks at"], byName(tagged("finding")))],
    Limits: [limits()],
  };
  const contents = Object.keys(sections).map((title) => `[${title}](#${title.toLowerCase().replaceAll(" ", "-")})`);
  const parts = Object.entries(sections).flatMap(([title, blocks]) => [`## ${title}`, ...blocks]);
  return `${["# Reference", GENERATED, contents.join(" · "), ...parts].join("\n\n")}\n`;
}
