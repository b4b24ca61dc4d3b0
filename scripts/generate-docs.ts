// `npm run docs` writes the reference pages and the JSON Schemas from the code. A test keeps them current.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod/mini";
import { JOB_SETTINGS } from "../src/api/inputs.ts";
import { COMMANDS } from "../src/cli/commands.ts";
import { TOPICS } from "../src/cli/help.ts";
import { usageOf } from "../src/cli/options.ts";
import { flagName } from "../src/schema/flag.ts";
import { JobFields } from "../src/schema/job.ts";
import { Handoff, Outcome } from "../src/schema/outcome.ts";
import { Packet } from "../src/schema/packet.ts";
import { Request } from "../src/schema/request.ts";
import { operationNotes } from "./doc-comments.ts";
import { GENERATED, referencePage } from "./reference-page.ts";

const SCHEMAS = { packet: Packet, request: Request, job: JobFields, normalized: Outcome, handoff: Handoff };

function flagRow(key, { kind, value, help, alias }) {
  const usage = kind === "switch" ? flagName(key) : `${flagName(key)} <${value}>`;
  const cells = [`\`${usage}\`${alias ? `, \`${alias}\`` : ""}`, help];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
}

function flagsPage() {
  const sections = Object.entries(TOPICS).map(([topic, flags]) => {
    const rows = Object.entries(flags).map(([key, flag]) => flagRow(key, flag));
    return [`## ${topic}`, "", "| Flag | Meaning |", "|---|---|", ...rows].join("\n");
  });
  const lead =
    "These are the [commands](commands.md) written as flags, such as `--status` for `status`. Give one command in a call. With none, the call is `run`.";
  return `${["# Flags", GENERATED, lead, ...sections].join("\n\n")}\n`;
}

function commandsPage() {
  const table = (flags) =>
    ["| Option | Meaning |", "|---|---|", ...flags.map(([key, flag]) => flagRow(key, flag))].join("\n");
  const notes = operationNotes();
  const sections = [...COMMANDS].map(([name, operation]) => {
    const shapesJob = Object.keys(JOB_SETTINGS).every((key) => key in operation.inputs);
    const isOwn = ([key]) =>
      !operation.arguments?.some(({ input }) => input === key) && !(shapesJob && key in JOB_SETTINGS);
    const own = Object.entries(operation.inputs).filter(isOwn);
    const usage = `\`${usageOf(name, operation)}\`: ${operation.summary}.${shapesJob ? " It takes [a job's options](#a-jobs-options)." : ""}`;
    const examples = `For example: ${operation.examples.map((example) => `\`${example}\``).join(", ")}.`;
    return [`## ${name}`, usage, examples, notes.get(name), own.length > 0 && table(own)].filter(Boolean).join("\n\n");
  });
  const lead = "[Jobs](jobs.md#calls) says what JOB may be, and what a call prints.";
  const shared = ["## A job's options", table(Object.entries(JOB_SETTINGS))];
  return `${["# Commands", GENERATED, lead, ...sections, ...shared].join("\n\n")}\n`;
}

const asFile = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** Content by path, relative to the project. */
export function generatedDocs() {
  const schemas = Object.entries(SCHEMAS).map(([name, shape]) => [
    `docs/schemas/${name}.schema.json`,
    asFile(z.toJSONSchema(shape, { io: "input" })),
  ]);
  return {
    "docs/commands.md": commandsPage(),
    "docs/flags.md": flagsPage(),
    "docs/reference.md": referencePage(),
    ...Object.fromEntries(schemas),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, content] of Object.entries(generatedDocs())) {
    const path = join(dirname(process.argv[1]), "..", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
