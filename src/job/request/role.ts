import builtIn from "../../../profiles/roles.json" with { type: "json" };
import { refuse } from "../../schema/errors.ts";
import type { Ask, Role } from "../../schema/request.ts";

const ROLES = new Map(Object.entries(builtIn));

export interface ChosenRole {
  role: Role;
  /** Whether it takes the implementer's defaults: edits, a workspace of its own, and the project's checks. */
  implements: boolean;
}

export function chooseRole(ask: Ask): ChosenRole {
  const name = (ask.flags.assistant_role ?? ask.contract?.role ?? "implementer").toLowerCase();
  const found =
    ROLES.get(name) ??
    refuse(`There is no role "${name}".`, `Set --assistant-role to one of ${[...ROLES.keys()].join(", ")}.`);
  const edits = ask.packet.execution_policy?.allow_edits ?? found.edits;
  return {
    role: { name, instructions: found.instructions, shell: edits || found.edits ? "full" : "read_only" },
    implements: found.edits,
  };
}
