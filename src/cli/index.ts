#!/usr/bin/env node
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import manifest from "../../package.json" with { type: "json" };
import { EXIT, errorReply, type Reply } from "../api/call.ts";
import type { AnyOperation } from "../api/operation.ts";
import { DelegateError, hasCode, refuse } from "../schema/errors.ts";
import { printable } from "../schema/text.ts";
import { COMMANDS } from "./commands.ts";
import { plainStatus } from "./plain-status.ts";
import { print, terminalCaller } from "./terminal.ts";

const typed = process.argv.slice(2);
const args = typed[0] === "help" ? [...typed.slice(1), "--help"] : typed;
const [name = ""] = args;
// A function, so that the operations are set up only for a call that needs them.
const named = (): AnyOperation | undefined => COMMANDS.get(name);
const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
// The first test spares a pipe the loading of node:tty.
const isTerminal = (): boolean => fstatSync(1).isCharacterDevice() && isatty(1);
const isPerson = (): boolean => flags.includes("--text") || (!flags.includes("--json") && isTerminal());

/** Help or the version, if that is what was asked for. A flag's value is not taken for a flag. */
async function about(): Promise<string | undefined> {
  const asks = (...names: string[]): boolean =>
    flags.some((flag, at) => names.includes(flag) && !/^--(.*prompt|feedback|verify|setup)$/.test(flags[at - 1] ?? ""));
  if (asks("-V", "--version")) return `${manifest.version}\n`;
  if (!asks("-h", "--help") && !(args.length === 0 && isPerson())) return undefined;
  const { helpFor, overview } = await import("./help.ts");
  const subcommand = named();
  // A program that reads --help finds all the flags there, as it always did.
  return subcommand
    ? helpFor(name, subcommand, asks("--full"))
    : overview(asks("--full") || (args === typed && !isTerminal()));
}

async function answer(): Promise<Reply> {
  const text = await about();
  if (text !== undefined) {
    print(text);
    return { exitCode: args.length > 0 ? EXIT.done : EXIT.refused, body: null };
  }
  const { run, warnings } = plainStatus(args) ?? (await import("./parse.ts")).parseCall(args);
  if (process.platform === "win32") refuse("claude-delegate does not run on Windows itself.", "Run it inside WSL.");
  const caller = terminalCaller(isPerson, () => isPerson() && Boolean(named()));
  try {
    const reply = await run(caller);
    if (warnings.length === 0) return reply;
    if (!reply.body) process.stderr.write(`claude-delegate: ${warnings.join(" ")}\n`);
    const own = reply.body && "warnings" in reply.body && Array.isArray(reply.body.warnings) ? reply.body.warnings : [];
    return { ...reply, body: reply.body && { ...reply.body, warnings: [...own, ...warnings] } };
  } catch (error) {
    if (/\bE(ROFS|PERM)\b/.test(String(error)))
      (await import("../request/host-sandbox.ts")).refuseInHostSandbox(process.env);
    if (hasCode(error, "ENOENT") && String(error).includes("uv_cwd"))
      refuse("The folder that this call was made from is gone.", "Change to one that exists.");
    throw error;
  } finally {
    caller.finish();
  }
}

async function spell(): Promise<(text: string) => string> {
  const { withSubcommands } = await import("./wording.ts");
  const subcommand = named();
  return (text) => (subcommand ? withSubcommands(text, subcommand) : text);
}

async function refusal(error: unknown): Promise<Reply> {
  if (!named() || !(error instanceof DelegateError)) return errorReply(error);
  const message = (await spell())(error.message);
  const reply = errorReply(new DelegateError(error.type, message));
  if (!isPerson()) return reply;
  process.stderr.write(`claude-delegate: ${printable(message)}\n`);
  return { ...reply, body: null };
}

async function format(body: object): Promise<string> {
  if (isPerson() && named()) return (await import("./summary.ts")).summaryOf(name, body, await spell());
  // A mistyped subcommand is a person's too.
  const isMistyped = /^[^-]/.test(name) && isPerson() && !named();
  return flags.includes("--text") || isMistyped
    ? (await import("./text.ts")).asText(body)
    : `${JSON.stringify(body)}\n`;
}

async function main(): Promise<void> {
  const { exitCode, body } = await answer().catch(refusal);
  process.exitCode = exitCode;
  if (body) print(await format(body));
  // Left to end by itself, Node would first collect its garbage and take its heap apart.
  if (process.getActiveResourcesInfo().length === 0) process.exit();
  process.once("beforeExit", () => process.exit());
}

void main();
