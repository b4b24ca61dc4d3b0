import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";

export const LOOPBACK = "127.0.0.1";

/** On every response. Trusted Types makes the browser refuse to turn any string into markup. */
export const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "Cache-Control": "no-store",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

/**
 * The request's URL, or null for one that gets nothing. Another site's name may resolve to loopback, so Host counts.
 * The token is in no cookie, since a browser would send that to every other port of this machine.
 */
export function admitted({ headers, method, socket, url = "" }: IncomingMessage, token: string): URL | null {
  const own = [LOOPBACK, "localhost"]
    .map((name) => new URL(`http://${name}:${socket.localPort ?? 0}`))
    .find(({ host }) => host === headers.host?.toLowerCase());
  if (!own || !url.startsWith("/")) return null;
  const isOwnOrigin = headers.origin === undefined ? method === "GET" : headers.origin === own.origin;
  const asked = new URL(own.origin + url);
  const hasToken = timingSafeEqual(digest(asked.searchParams.get("token") ?? ""), digest(token));
  return isOwnOrigin && hasToken ? asked : null;
}
