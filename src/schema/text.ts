/** At most `length` characters, with a mark where the end was cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** The same, keeping the end: that is where a failure's output says why. */
export function clipStart(text: string, length: number): string {
  return text.length <= length ? text : `…${text.slice(1 - length).replace(/^[\udc00-\udfff]/, "")}`;
}

/** @limit Characters of a job's title, which is the first line of its task. */
const TITLE_LENGTH = 80;

/** The first line of a task's text, cut short. */
export function titleOf(text: string): string {
  return clip(text.trim().split(/\r?\n/, 1)[0] ?? "", TITLE_LENGTH);
}

/** The first few names, and how many more there are. */
export function someOf(names: string[], most = 5): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** For a terminal: control characters and direction overrides are shown, not obeyed. Tabs and line ends stay. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(
      /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}
