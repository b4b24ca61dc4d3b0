import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Detail } from "../api.ts";
import { LABELS } from "../labels.ts";
import { Prose, plural } from "./bits.tsx";
import { changeDraft, EMPTY, feedbackText, useDraft, writtenComments } from "./draft.ts";
import type { Acting } from "./use-act.ts";

export interface FormProps {
  detail: Detail;
  acting: Acting;
  onClose(): void;
}

export function submitOnControlEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}

interface FrameProps {
  id: string;
  problem: string;
  onSubmit(button: string): void;
  onClose(): void;
  children: ComponentChildren;
}

function Form({ id, problem, onSubmit, onClose, children }: FrameProps): VNode {
  return (
    <form
      id={id}
      class="card"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(event.submitter?.getAttribute("name") ?? "");
      }}
    >
      {children}
      {problem && (
        <p class="bad" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}

const WORDING = {
  feedback: {
    label: "What should change",
    hint: "The worker goes on in its session, and the checks run again.",
    send: "Send feedback",
  },
  answer: { label: "Your answer", hint: "The worker goes on in its session.", send: "Send answer" },
  steer: { label: "What the worker should know", hint: "It gets this after its current step.", send: "Send" },
  retry: {
    label: "Anything to do differently",
    hint: "A new worker starts over, on the checkout as it is now.",
    send: "Start over",
  },
};

/** Words for the worker. They are one draft, whichever way they are sent. */
export function MessageForm({
  action,
  detail,
  acting,
  onClose,
}: FormProps & { action: "feedback" | "steer" | "retry" }): VNode {
  const job = detail.row.job_id;
  const draft = useDraft(job);
  const [problem, setProblem] = useState("");
  const question = action === "feedback" && detail.question;
  const { label, hint, send } = WORDING[question ? "answer" : action];
  const comments = writtenComments(draft).length;
  async function submit(): Promise<void> {
    const message = feedbackText(draft);
    if (!message && action !== "retry") return setProblem("Write something for the worker first.");
    setProblem("");
    if (
      !(await acting.act(
        action === "retry" ? { action, job, message: message || undefined } : { action, job, message },
      ))
    )
      return;
    changeDraft(job, () => EMPTY);
    onClose();
  }
  return (
    <Form id={action} problem={problem} onSubmit={submit} onClose={onClose}>
      {question && (
        <>
          <h3>The worker asks</h3>
          <Prose text={question} />
        </>
      )}
      <textarea
        aria-label={label}
        placeholder={label}
        rows={2}
        value={draft.message}
        onInput={({ currentTarget: { value } }) => changeDraft(job, () => ({ message: value }))}
        onKeyDown={submitOnControlEnter}
      />
      <div class="line">
        <span class="hint">
          {comments > 0 && <strong>With {plural(comments, "comment")} on the diff. </strong>}
          {hint}
        </span>
        <button type="submit" class="main" aria-disabled={acting.busy !== null}>
          {send}
        </button>
      </div>
    </Form>
  );
}

export function BranchForm({ detail, acting, onClose }: FormProps): VNode {
  const [name, setName] = useState(detail.branch ?? "");
  const [problem, setProblem] = useState("");
  async function submit(button: string): Promise<void> {
    const [branch, pr] = [name.trim() || undefined, button === "pr"];
    if (!branch && !pr) return setProblem("Give the branch a name.");
    setProblem("");
    if (await acting.act({ action: "accept", job: detail.row.job_id, branch, pr })) onClose();
  }
  return (
    <Form id="branch" problem={problem} onSubmit={submit} onClose={onClose}>
      <input
        aria-label="Branch name"
        placeholder="Branch name, such as fix/sum"
        autocapitalize="off"
        spellcheck={false}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
      <div class="line">
        <span class="hint">
          Your files stay as they are. A pull request pushes the branch, and can name it for you.
        </span>
        <button type="submit" class="main" aria-disabled={acting.busy !== null}>
          {LABELS.commit}
        </button>
        <button type="submit" name="pr" aria-disabled={acting.busy !== null}>
          {LABELS.pr}
        </button>
      </div>
    </Form>
  );
}
