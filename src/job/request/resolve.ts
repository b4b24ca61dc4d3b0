import { defaultContract } from "../../runtime/contract.ts";
import { loadProfiles } from "../../runtime/profiles.ts";
import { chooseRoute } from "../../runtime/route.ts";
import { DEFAULT_PERMISSIONS, spellTools, TOOLS_OF } from "../../runtime/tools.ts";
import { refuse } from "../../schema/errors.ts";
import { FORMAT } from "../../schema/job.ts";
import type { Ask, Request } from "../../schema/request.ts";
import { inspectSource } from "../../workspace/source.ts";
import { maxParallel } from "../queue/limit.ts";
import { resolvePolicy, resolveVerification } from "./policy.ts";
import { chooseRole } from "./role.ts";

const TIMEOUT_SECONDS = 1800;
const STALL_SECONDS = 900;

/** Fills in every default, for a job in a new session with no parent. */
export async function resolveRequest(ask: Ask, env: NodeJS.ProcessEnv): Promise<Request> {
  const { packet, flags } = ask;
  if (!packet.goal?.trim()) {
    refuse(
      "The job has no goal.",
      "Give --prompt, --prompt-file (- is stdin), or a task packet with a goal. See --help.",
    );
  }
  if (packet.host_only)
    refuse("The packet has host_only: true, so nothing was sent.", "Do this task in the calling session.");

  const [source, profiles] = await Promise.all([
    inspectSource(flags.cwd ?? process.cwd()),
    loadProfiles(flags.runtime_config),
  ]);
  const chosen = chooseRole(ask);
  const policy = resolvePolicy(ask, source, chosen);
  const warnings: string[] = [];

  const asked = packet.allowed_tools ? spellTools(packet.allowed_tools) : null;
  const tools = asked?.filter((tool) => policy.allow_edits || !TOOLS_OF.edit.includes(tool)) ?? null;
  if (tools?.length !== asked?.length)
    warnings.push("This job may not edit, so the editing tools that it names were left out.");
  const evidence = packet.required_evidence ?? [];

  return {
    format: FORMAT,
    goal: packet.goal,
    delta_prompt: null,
    handoffs: [],
    task_type: packet.task_type ?? "general",
    field: flags.field ?? null,
    context: packet.context ?? [],
    constraints: packet.constraints ?? [],
    expected_artifacts: packet.expected_artifacts ?? [],
    operator_notes: packet.operator_notes ?? [],
    review_focus: packet.review_focus ?? [],
    read: packet.read ?? [],
    read_optional: packet.read_optional ?? [],
    forbidden: packet.forbidden ?? [],
    required_evidence: evidence,
    system_prompt: flags.system_prompt ?? null,
    source,
    // With the user's own files at hand, a job that may not edit gets no shell that could.
    role:
      policy.workspace_mode === "shared" && !policy.allow_edits ? { ...chosen.role, shell: "read_only" } : chosen.role,
    completion_contract: ask.contract ?? defaultContract(evidence.length > 0),
    tools,
    permissions: { ...DEFAULT_PERMISSIONS, edit: policy.allow_edits },
    route: chooseRoute(ask, profiles, env),
    session: { name: null, resume_id: null, previous_cwd: null },
    lineage: null,
    setup: flags.setup ?? null,
    sandbox: flags.sandbox ?? false,
    timeout_seconds: flags.timeout_seconds ?? TIMEOUT_SECONDS,
    stall_seconds: flags.stall_seconds ?? STALL_SECONDS,
    execution_policy: policy,
    verification_contract: resolveVerification(ask, source, chosen),
    max_parallel: maxParallel(profiles, env),
    verify_parallel: false,
    max_iterations: 3,
    warnings,
    asked: ask,
  };
}
