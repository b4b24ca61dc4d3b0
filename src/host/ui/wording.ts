// Messages are written for the command line. On the page, a flag becomes its button, or comes with a command to copy.
import { shellQuote } from "../../schema/text.ts";
import { jobName } from "../../store/job-name.ts";
import type { Job } from "../../store/jobs.ts";
import { LABELS } from "./labels.ts";

const JOB = String.raw`(?:[0-9a-z]{12}\b|'/[^']*'|/[^\s,]*[0-9a-z]{12}\b)`;
const button = (name: keyof typeof LABELS): string => `“${LABELS[name]}”`;

/** A message may quote git or a worker, so a flag that other programs have too is matched with our words around it. */
const PHRASES: [RegExp, string][] = [
  [/(?<=(?:lands?|land both)(?: only)? with )--force\b|--force(?= lands )/g, button("force")],
  [/--no-verify(?= commits it unchecked)/g, button("unchecked")],
  [/\b(G|g)ive --branch (?=a new name|another name)/g, "$1ive the branch "],
  [/^--branch (?=.* is no name for a branch)/g, ""],
  [/(?<=land with )--branch alone/g, button("commit")],
  [/^--pr(?= needs )/g, button("pr")],
  [/--diff(?= (?:still|needs none|shows it))/g, "“Review”"],
  [/--status(?= shows its| lists its)/g, "The page"],
  [/(?<=give it up with )`[^`]* --abort`/g, button("abort")],
  [/ Leave --abort out\./g, ""],
  [new RegExp(` with --wait --job ${JOB}`, "g"), ""],
  [/or --pause it/g, "or cancel it"],
  [/start afresh with --retry-job, or raise max_iterations/g, `or start afresh with ${button("retry")}`],
  [/so --(?:resume|retry)-job cannot/g, "so no round can"],
  [new RegExp(`--resume-job(?: ${JOB})?`, "g"), button("resume")],
  [new RegExp(`--retry-job(?: ${JOB})?`, "g"), button("retry")],
  [/(?<![\w-])--reverify\b/g, button("reverify")],
  [/(?<![\w-])--feedback\b/g, button("feedback")],
  [/(?<=and )call again/g, "try again"],
  [/Call again\.$/g, "Try again."],
];

export function inPageWords(message: string): string {
  return PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), message);
}

/** What has no button. `$1` is taken from the message. */
const COMMANDS: [RegExp, string][] = [
  [/--doctor --checks/, "doctor JOB --checks"],
  [/give --allow-old-failures/, "reverify JOB --allow-old-failures"],
  [/--must-pass with/, "reverify JOB --must-pass 'the test to fix'"],
  [/(?:a|narrower|one with) --verify\b/, "reverify JOB --verify 'the check'"],
  [/a --setup command/, "reverify JOB --setup 'the command'"],
  [/--accept-verdict ([a-z_]+)/, "reverify JOB --accept-verdict $1"],
  [/--message sets/, "accept JOB BRANCH --message 'the message'"],
  [/(?:use|;) --commit\b/, "accept JOB --commit"],
  [/--fork-job/, "fork JOB 'what to do'"],
  [/--retry-job with --cwd/, "retry JOB --cwd 'the new folder'"],
  [/(?:Go on|go on) with --resume-job/, "resume JOB"],
  [/`open \S+ --rebase`/, "open JOB --rebase"],
];
const WORD = String.raw`(?:\w[\w@%+=,./-]*|/[\w@%+=,./-]*|'[^'\n+:-][^'\n]*')`;
/** Only these, since a message may end in words of a worker or a check. */
const OWN_COMMANDS = [
  `git push ${WORD} ${WORD}`,
  "git revert [0-9a-f]+",
  `git apply --reverse ${WORD}`,
  `claude-delegate --accept --job ${WORD}(?: --branch ${WORD})?`,
];
/** A whole command, which a message names last. */
const LAST_COMMAND = new RegExp(
  String.raw`(?:first run|[Tt]ry|Land that first): (${OWN_COMMANDS.join("|")})$|run (\w+ auth login)`,
);

/** The commands for what `message` advises and no button does. `branch` is where the job was to land. */
export function commandsFor(message: string, { dir, record }: Job, branch?: string): string[] {
  const own = COMMANDS.flatMap(([advice, command]) => {
    const found = advice.exec(message);
    if (!found) return [];
    const where = branch === undefined ? "--pr" : `--branch ${shellQuote(branch)}`;
    const parts: Record<string, string> = { JOB: jobName(dir), BRANCH: where, $1: found[1] ?? "" };
    return `claude-delegate ${command.replace(/JOB|BRANCH|\$1/g, (name) => parts[name] ?? name)}`;
  });
  const [, whole, login] = LAST_COMMAND.exec(message) ?? [];
  const named = whole?.replace(/^git /, () => `git -C ${shellQuote(record.source.root)} `) ?? login;
  return named ? [...own, named] : own;
}
