import type { Caller, Reply } from "../api/call.ts";
import { invoke } from "../api/invoke.ts";
import { COMMANDS } from "./commands.ts";
import { parseFlagForm } from "./flag-form.ts";
import { parseSubcommand } from "./subcommand.ts";

export interface ParsedCall {
  run(caller: Caller): Promise<Reply>;
  /** About flags that the operation has no use for. */
  warnings: string[];
}

/** A command line, in either of its forms. */
export function parseCall(args: string[]): ParsedCall {
  const [name = "", ...rest] = args;
  const named = COMMANDS.get(name);
  const { operation, input, warnings } = named
    ? { operation: named, input: parseSubcommand(name, named, rest), warnings: [] }
    : parseFlagForm(args);
  return { run: (caller) => invoke(operation, input, caller), warnings };
}
