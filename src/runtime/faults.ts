// Named errors, in the same words for the runtimes that give little more than a message.

import { SESSION_GONE } from "../schema/errors.ts";
import type { Request } from "../schema/request.ts";
import { clip } from "../schema/text.ts";
import type { Fault } from "../schema/worker-run.ts";

const DETAIL_LENGTH = 1000;
const STATUS = /(?:status|code|http|error)\W{0,4}([45]\d\d)\b/i;
const NOT_LET_IN =
  /unauthori[sz]ed|unauthenticated|api[ _]key (is )?(not valid|invalid|missing|expired)|(invalid|incorrect) api[ _]key|missing environment variable|not logged in|(log|sign) in again/i;
const RATE_LIMITED = /rate[ _-]?limit|usage limit|quota|too many requests|resource[ _]exhausted|exhausted your/i;
const OUTAGE =
  /high demand|overloaded|at capacity|unavailable|stream disconnected|error sending request|(unable to|cannot) connect|connection (failed|refused|reset|closed|error)|fetch failed|socket|terminated|timed out|\bE(CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH)\b/i;

/** What a failed model request means. The HTTP status decides where there is one, else the wording. */
export function apiFault({ route }: Request, said: string, knownStatus?: number | null): Fault {
  const detail = clip(said.trim().replace(/\.$/, ""), DETAIL_LENGTH);
  const status = knownStatus ?? Number(STATUS.exec(detail)?.[1] ?? 0);
  const isOpen = status === 0 || status === 400;
  if (status === 401 || status === 403 || (isOpen && NOT_LET_IN.test(detail))) {
    const hint = route.provider
      ? `Check the credential of the provider "${route.provider}".`
      : `Log in to ${route.runtime} or set its key, and check that it runs by hand.`;
    return { type: "auth_error", message: `${route.runtime} was not let in: ${detail}. ${hint}` };
  }
  if (status === 429 || (isOpen && RATE_LIMITED.test(detail)))
    return { type: "rate_limited", message: `${detail}. Resume the job later, or use another model.` };
  return {
    type: "runtime_error",
    message: `${route.runtime} ended with an error: ${detail}.`,
    ...((status >= 500 || (status === 0 && OUTAGE.test(detail))) && { outage: true }),
  };
}

export function sessionGone(detail: string): Fault {
  return {
    type: "launch_error",
    message: `${SESSION_GONE} (${detail}). Use --fork-job or --retry-job to go on in a new one.`,
  };
}

export function boundReached(bound: "max_turns" | "max_budget_usd"): Fault {
  return { type: "budget_exceeded", message: `The worker reached the job's ${bound}. Resume the job to go on.` };
}
