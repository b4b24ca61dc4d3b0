import { REDACTED, secretForms } from "./redact.ts";

const REPLACEMENT = Buffer.from(REDACTED);

export type StreamRedactor = {
  push(chunk: Buffer): void;
  /** Releases the bytes that were held back because they might have begun a secret. */
  flush(): void;
};

/** Redacts bytes as they pass to `emit`, wherever the chunks happen to be cut. Other bytes pass unchanged. */
export function streamRedactor(secrets: readonly string[], emit: (bytes: Buffer) => void): StreamRedactor {
  const forms = secretForms(secrets).map((form) => Buffer.from(form));
  let held: Buffer = Buffer.alloc(0);

  function pass(bytes: Buffer, isLast: boolean): void {
    const parts: Buffer[] = [];
    const searches = forms.map((form) => ({ form, at: bytes.indexOf(form) }));
    let from = 0;
    let undecided = isLast ? bytes.length : openEnd(bytes, 0, forms);
    for (;;) {
      let next: { form: Buffer; at: number } | undefined;
      for (const search of searches) {
        if (search.at >= 0 && search.at < from) search.at = bytes.indexOf(search.form, from);
        if (search.at >= 0 && search.at < (next?.at ?? undecided)) next = search;
      }
      if (!next) break;
      parts.push(bytes.subarray(from, next.at), REPLACEMENT);
      from = next.at + next.form.length;
      if (from > undecided) undecided = openEnd(bytes, from, forms);
    }
    const rest = bytes.subarray(from, undecided);
    held = Buffer.from(bytes.subarray(undecided));
    emit(parts.length > 0 ? Buffer.concat([...parts, rest]) : rest);
  }

  return {
    push: (chunk) => pass(held.length > 0 ? Buffer.concat([held, chunk]) : chunk, false),
    flush: () => pass(held, true),
  };
}

/** The first place, from `from` on, where the rest of `bytes` is the beginning of a secret. */
function openEnd(bytes: Buffer, from: number, forms: Buffer[]): number {
  let first = bytes.length;
  for (const form of forms) {
    for (let at = Math.max(from, bytes.length - form.length + 1); at < first; at++) {
      if (bytes[at] === form[0] && form.compare(bytes, at, bytes.length, 0, bytes.length - at) === 0) first = at;
    }
  }
  return first;
}
