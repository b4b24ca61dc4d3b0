import manifest from "../../../package.json" with { type: "json" };
import { requireSandbox } from "../../process/sandbox.ts";
import { refuseInHostSandbox } from "../../request/host-sandbox.ts";
import { tryGit } from "../../workspace/git/git.ts";
import { inspectSource } from "../../workspace/source.ts";
import { type Check, compareVersions, findingOf, fine, problem } from "./finding.ts";

/** @finding node Its version. */
export const checkNode: Check = async () => {
  const least = manifest.engines.node.replace(">=", "");
  const message = `Node ${process.versions.node} at ${process.execPath}.`;
  if (compareVersions(process.versions.node, least) >= 0) return [fine("node", message)];
  return [problem("node", message, `Install Node ${least} or later.`)];
};

/** @finding git Its version, and whether it can read the project. */
export const checkGit: Check = async ({ options, source }) => {
  const { root, git_common_dir: commonDir } = source ?? (await inspectSource(options.cwd ?? process.cwd()));
  const version = (await tryGit(["version"], { cwd: root })).stdout.toString().trim();
  return [fine("git", `${version}; ${root} is ${commonDir ? "a repository" : "no repository, so jobs get a copy"}.`)];
};

/** @finding host_sandbox Whether this call is inside the sandbox of Claude Code or Codex, where no job can run. */
export const checkHostSandbox: Check = async ({ env }) => {
  refuseInHostSandbox(env);
  return [];
};

/** @finding sandbox Whether bubblewrap works. That is a problem only with `--sandbox`. */
export const checkSandbox: Check = async ({ options }) => {
  try {
    await requireSandbox();
    return [fine("sandbox", "bubblewrap works, so --sandbox does.")];
  } catch (error) {
    return [findingOf("sandbox", error, options.sandbox && !options.container ? "problem" : "note")];
  }
};
