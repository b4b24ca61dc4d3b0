import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import type { DiffFile } from "./api.ts";

export interface PatchFile extends DiffFile {
  hunks: StructuredPatchHunk[];
  /** Its heading, and each hunk's heading and lines. */
  length: number;
}

/** In characters. A file beyond either is named, and its lines are left to --diff. */
const LARGEST_FILE = 8 * 1024 * 1024;
const LARGEST_PATCH = 32 * 1024 * 1024;
const FILE_START = "diff --git ";
const BEFORE_FILE = /(?<=\n)(?=diff --git )/;
const BODY = /^(@@ |GIT binary patch$)/m;

function pathOf(name: string | undefined): string | undefined {
  return name === "/dev/null" ? undefined : name?.replace(/^[ab]\//, "");
}

function notesOf({ isCreate, isDelete, isRename, oldFileName, oldMode, newMode }: StructuredPatch): string[] {
  const isModeNews = newMode && (oldMode ? oldMode !== newMode : newMode !== "100644");
  return [
    isCreate && "new",
    isDelete && "deleted",
    isRename && `renamed from ${pathOf(oldFileName)}`,
    isModeNews && (newMode === "120000" ? "symbolic link" : `mode ${newMode}`),
  ].filter((note) => typeof note === "string");
}

function parseFile(text: string, isCut: boolean, at: number): PatchFile {
  const body = BODY.exec(text);
  const isBinary = body?.[1] === "GIT binary patch";
  const [parsed] = parsePatch(body && (isBinary || isCut) ? text.slice(0, body.index) : text);
  const hunks = parsed?.hunks ?? [];
  const count = (sign: string): number =>
    hunks.reduce((sum, { lines }) => sum + lines.filter((line) => line.startsWith(sign)).length, 0);
  const leftOut = isBinary || parsed?.isBinary ? ["binary"] : isCut ? ["too large to show: use --diff"] : [];
  return {
    path: pathOf(parsed?.newFileName) ?? pathOf(parsed?.oldFileName) ?? text.slice(0, text.indexOf("\n")),
    notes: [...(parsed ? notesOf(parsed) : []), ...leftOut],
    added: count("+"),
    removed: count("-"),
    at,
    hunks,
    length: hunks.reduce((sum, { lines }) => sum + 1 + lines.length, 1),
  };
}

/** Takes a patch of any size, and keeps a bounded part of it. `files` is whole once the stream has finished. */
export class PatchFiles extends Writable {
  readonly files: PatchFile[] = [];
  private readonly decoder = new StringDecoder();
  private room = LARGEST_PATCH;
  private text = "";
  private isCut = false;
  /** Held back, as it may be the start of the next file. */
  private undecided = "";

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: (error?: Error) => void): void {
    this.attempt(done, () => {
      const pieces = (this.undecided + this.decoder.write(chunk)).split(BEFORE_FILE);
      const last = pieces.pop() ?? "";
      for (const piece of pieces) this.endFile(piece);
      this.add(last.slice(0, -FILE_START.length));
      this.undecided = last.slice(-FILE_START.length);
    });
  }

  override _final(done: (error?: Error) => void): void {
    this.attempt(done, () => this.endFile(this.undecided + this.decoder.end()));
  }

  private attempt(done: (error?: Error) => void, step: () => void): void {
    try {
      step();
    } catch (cause) {
      done(new Error("The patch cannot be read here. Use --diff.", { cause }));
      return;
    }
    done();
  }

  private add(text: string): void {
    if (this.isCut) return;
    this.text += text;
    // However little room is left, a file's header must fit.
    this.isCut = this.text.length > Math.min(LARGEST_FILE, this.room) && BODY.test(this.text);
  }

  private endFile(end: string): void {
    this.add(end);
    const before = this.files.at(-1);
    if (this.text) this.files.push(parseFile(this.text, this.isCut, before ? before.at + before.length : 0));
    if (this.files.at(-1)?.hunks.length) this.room -= this.text.length;
    [this.text, this.isCut] = ["", false];
  }
}
