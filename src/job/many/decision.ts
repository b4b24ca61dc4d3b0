import type { Fault } from "../../schema/worker-run.ts";
import type { Ended } from "./whole.ts";

/** How a job made of others ends. It is ok exactly when `fault` is null, which takes a part that is ok itself. */
export interface Decision {
  /** The part whose patch, verdict and thread become the whole's. */
  lead: Ended | null;
  /** The part whose words do, where that is another. */
  voice?: Ended;
  fault: Fault | null;
  warnings?: string[];
}

export function faultOfPart({ outcome }: Ended): Fault | null {
  if (outcome.ok) return null;
  return {
    type: outcome.error_type ?? "internal_error",
    message: outcome.error_message ?? "",
    timeout_kind: outcome.timeout_kind ?? undefined,
  };
}

export function endsAs(part: Ended): Decision {
  return { lead: part, fault: faultOfPart(part) };
}
