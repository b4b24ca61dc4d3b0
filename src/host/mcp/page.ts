import { Writable } from "node:stream";

/** Claude Code cuts a tool's reply at 25,000 tokens. */
const PAGE_BYTES = 48 * 1024;
const NEWLINE = 0x0a;

/** Keeps one page of all the text that is written to it. */
export class Page extends Writable {
  private readonly offset: number;
  private readonly kept: Buffer[] = [];
  private total = 0;

  constructor(offset: number) {
    super();
    this.offset = offset;
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const from = this.offset - this.total;
    const part = chunk.subarray(Math.max(from, 0), Math.max(from + PAGE_BYTES, 0));
    if (part.length > 0) this.kept.push(part);
    this.total += chunk.length;
    done();
  }

  /** The page and, where more follows, how to get that. */
  texts(): string[] {
    const bytes = Buffer.concat(this.kept);
    if (this.total === 0) return ["The patch is empty."];
    if (this.offset + bytes.length >= this.total) return [bytes.toString()];
    // At the end of a line if there is one, and else before the last character, which may be cut.
    const length =
      bytes.lastIndexOf(NEWLINE) + 1 ||
      Math.max(
        bytes.findLastIndex((byte) => byte >> 6 !== 0b10),
        1,
      );
    const end = this.offset + length;
    return [
      bytes.toString("utf8", 0, length),
      `The patch is cut at byte ${end} of ${this.total}. Call diff with offset ${end} for the next page.`,
    ];
  }
}
