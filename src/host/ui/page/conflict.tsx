import type { VNode } from "preact";
import { printable, someOf } from "../../../schema/text.ts";
import type { Conflict } from "../api.ts";
import { LABELS } from "../labels.ts";
import { ActButton } from "./act-button.tsx";
import { Commands, Copyable, Output } from "./bits.tsx";
import type { Acting } from "./use-act.ts";

const WITHOUT_LINES: Record<string, string> = {
  binary: "Both sides changed this binary file.",
  deleted_in_source: "The job changed this file, and you deleted it.",
  deleted_by_job: "The job deleted this file, and you changed it.",
  mode: "The two sides differ in this file's mode or type.",
  path: "The two sides put different things at this path.",
};

export function ConflictPanel({ job, conflict, acting }: { job: string; conflict: Conflict; acting: Acting }): VNode {
  const { paths, hunks, branch, workspace, commands } = conflict;
  return (
    <section class="notice bad" aria-label="Conflict">
      <h3>
        <span role="status">
          The patch conflicts with {branch ? `the branch ${printable(branch)}` : "the checkout"}
          {paths.length > 0 && `: ${printable(someOf(paths))}`}
        </span>
      </h3>
      {hunks.map(({ path, kind, text, line }) => (
        <div key={path} class="listed">
          <h4>{printable(path) + (line ? `:${line}` : "")}</h4>
          {text ? <Output text={text} /> : <p>{WITHOUT_LINES[kind]}</p>}
        </div>
      ))}
      {workspace ? (
        <>
          <p>Resolve the conflict in this folder, with any editor. The checks then run on the result.</p>
          <Copyable text={workspace} />
          <div class="line">
            <ActButton label="I have resolved it" action={{ action: "open", job }} acting={acting} isMain />
            <ActButton label={LABELS.abort} action={{ action: "open", job, abort: true }} acting={acting} />
          </div>
        </>
      ) : (
        <>
          <div class="line">
            <ActButton label="Resolve by hand" action={{ action: "open", job, rebase: true }} acting={acting} isMain />
            {/* A retry starts from the checkout, which lacks a branch's commits. */}
            {!branch && <ActButton label="Have the worker redo it" action={{ action: "redo", job }} acting={acting} />}
          </div>
          <Commands commands={commands} />
        </>
      )}
    </section>
  );
}
