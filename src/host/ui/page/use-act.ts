import { useEffect, useRef, useState } from "preact/hooks";
import type { Action, Detail } from "../api.ts";
import { linkTo } from "./place.ts";
import { type Acted, pause, send } from "./server.ts";

/** A second click within this time belongs to the first. */
const DOUBLE_CLICK_MS = 800;

export interface Done extends Acted {
  action: Action;
}

export interface Acting {
  busy: Action["action"] | null;
  /** The last action, for as long as the job is as that left it. */
  last: Done | null;
  /** Whether it was done. */
  act(action: Action): Promise<boolean>;
}

function stateOf({ row, landings, reverified_at: reverified, conflict }: Detail): string {
  return JSON.stringify([row.state, row.review, landings, reverified, conflict?.workspace]);
}

/** Another window may have acted between our action and the look at the job after it. */
function stillHolds({ action, isDone }: Done, { row }: Detail): boolean {
  const review = { accept: "accepted", reject: "rejected" }[action.action as string];
  if (!isDone) return true;
  return action.action === "undo" ? row.review !== "accepted" : (review ?? row.review) === row.review;
}

/** True for as long as a click may still be meant for what was there before `value` changed. */
export function useHasJustChanged(value: string): boolean {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), DOUBLE_CLICK_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return value !== settled;
}

/** Does one action at a time, and follows a round that it starts. */
export function useAct(detail: Detail, reload: () => Promise<Detail | undefined>): Acting {
  const [busy, setBusy] = useState<Acting["busy"]>(null);
  const [last, setLast] = useState<(Done & { state: string }) | null>(null);
  const now = useRef({ isBusy: false, isShown: true });
  const state = stateOf(detail);
  useEffect(() => setLast((before) => (before?.state === state ? before : null)), [state]);
  useEffect(
    () => () => {
      now.current.isShown = false;
    },
    [],
  );

  async function act(action: Action): Promise<boolean> {
    if (now.current.isBusy) return false;
    now.current.isBusy = true;
    setBusy(action.action);
    setLast(null);
    const settled = pause(DOUBLE_CLICK_MS);
    const done = { ...(await send(action)), action };
    const after = (await reload()) ?? detail;
    // Where the reply was lost, a job that has changed says more than we can.
    const isTold = done.isUnknown ? stateOf(after) === state : stillHolds(done, after);
    if (isTold) setLast({ ...done, state: stateOf(after) });
    await settled;
    now.current.isBusy = false;
    setBusy(null);
    const next = done.isDone && done.answer.job_id;
    if (next && next !== action.job && now.current.isShown) location.hash = linkTo({ job: next });
    return done.isDone;
  }

  return { busy, act, last: last?.state === state ? last : null };
}
