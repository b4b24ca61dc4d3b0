import type { VNode } from "preact";
import type { Action } from "../api.ts";
import type { Acting } from "./use-act.ts";

interface Props {
  label: string;
  action: Action;
  acting: Acting;
  isMain?: boolean;
}

export function ActButton({ label, action, acting, isMain }: Props): VNode {
  return (
    <button
      type="button"
      class={isMain ? "main" : ""}
      aria-disabled={acting.busy !== null}
      onClick={() => acting.act(action)}
    >
      {label}
    </button>
  );
}
