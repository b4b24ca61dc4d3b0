import type { Box } from "../support/box.ts";

const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** The steps of a worker that writes these files, deletes those that are null, and reports success. */
export function editing(files: Record<string, string | null>) {
  const commands = Object.entries(files).map(([path, text]) =>
    text === null ? `rm ${path}` : `printf %s ${quote(text)} > ${path}`,
  );
  const result = { status: "completed", summary: "Done.", changed_files: Object.keys(files) };
  return [...(commands.length > 0 ? [{ bash: commands.join(" && ") }] : []), { result }];
}

/** Runs that worker through the built CLI, and gives the whole outcome with the CLI's exit code. */
export async function runEdit(box: Box, cwd: string, files: Record<string, string | null>, ...flags: string[]) {
  const { code, json, stderr } = await box.run(cwd, editing(files), "--full", ...flags);
  if (!json?.verification) throw new Error(`The job gave no outcome: ${JSON.stringify(json)} ${stderr}`);
  return { code, ...json };
}
