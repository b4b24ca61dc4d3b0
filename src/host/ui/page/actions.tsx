import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Detail, Offers } from "../api.ts";
import { OFFER_LABELS } from "../labels.ts";
import { ConflictPanel } from "./conflict.tsx";
import { useDraft } from "./draft.ts";
import { BranchForm, MessageForm } from "./forms.tsx";
import { LandingFailurePanel } from "./landing-failure.tsx";
import { Notice, Standing } from "./notice.tsx";
import { useAct, useHasJustChanged } from "./use-act.ts";

type Offer = keyof Offers;
type FormName = "branch" | "feedback" | "retry" | "steer";

function hasForm(offer: Offer): offer is FormName {
  return offer === "branch" || offer === "feedback" || offer === "retry" || offer === "steer";
}

export function Actions({ detail, reload }: { detail: Detail; reload(): Promise<Detail | undefined> }): VNode {
  const { row, offers, conflict, task, landing_failure: failure } = detail;
  const job = row.job_id;
  const acting = useAct(detail, reload);
  const draft = useDraft(job);
  const [chosen, setChosen] = useState<FormName | null>(null);
  const bar = useRef<HTMLDivElement>(null);
  const shown = (Object.keys(OFFER_LABELS) as Offer[]).filter((offer) => offers[offer] !== undefined);
  // A job may end just as Steer is clicked, and Accept take its place.
  const isHeld = useHasJustChanged(shown.join()) || acting.busy !== null;

  const isAsking = Boolean(detail.question) && row.review === "pending" && task.rounds.at(-1)?.job_id === job;
  const isWriting = isAsking || draft.message !== "" || draft.comments.length > 0;
  const unasked = offers.steer ? "steer" : "feedback";
  const wanted = chosen ?? (draft.comments.length > 0 ? unasked : null);
  const form = wanted && offers[wanted] ? wanted : null;
  // A draft or a question opens its form, which then stays while the text is deleted.
  useLayoutEffect(() => {
    if (isWriting) setChosen(form ?? unasked);
  }, [isWriting, unasked]);

  function close(): void {
    bar.current?.querySelector<HTMLElement>("[aria-expanded=true]")?.focus();
    // A question may have opened its own form while this one was being sent.
    setChosen((open) => (open === form ? null : open));
  }
  function press(offer: Offer): void {
    if (!offers[offer] || isHeld) return;
    if (!hasForm(offer)) return void acting.act({ action: offer, job });
    setChosen(offer === form ? null : offer);
    setTimeout(() => document.querySelector<HTMLElement>(`#${offer} :is(input, textarea)`)?.focus());
  }
  const labelOf = (offer: Offer): string => {
    if (offer === "accept" && !detail.has_patch) return "Mark as read";
    return offer === "feedback" && detail.question ? "Answer" : OFFER_LABELS[offer];
  };
  const isReady = offers.accept && row.ok && !conflict && !failure && !isAsking;

  return (
    <>
      <div class="actions" ref={bar}>
        {shown.map((offer) => (
          <button
            key={offer}
            type="button"
            class={offer === "accept" && isReady ? "main" : ""}
            aria-disabled={!offers[offer] || isHeld}
            aria-busy={acting.busy === offer}
            aria-expanded={hasForm(offer) ? form === offer : undefined}
            onClick={() => press(offer)}
          >
            {labelOf(offer)}
          </button>
        ))}
      </div>
      <Notice detail={detail} acting={acting} />
      <Standing detail={detail} />
      {conflict && <ConflictPanel job={job} conflict={conflict} acting={acting} />}
      {failure && <LandingFailurePanel job={job} failure={failure} acting={acting} />}
      {form === "branch" && <BranchForm detail={detail} acting={acting} onClose={close} />}
      {form && form !== "branch" && (
        <MessageForm key={form} action={form} detail={detail} acting={acting} onClose={close} />
      )}
    </>
  );
}
