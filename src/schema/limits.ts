const KIB = 1024;

/** The largest input of each kind, in bytes. */
export const LIMITS = {
  prompt: 4096 * KIB,
  packet: 8192 * KIB,
  /** A schema travels to claude as one argument, and Linux allows 128 KiB for that. */
  schema: 100 * KIB,
  settings: 1024 * KIB,
} as const;

/** How deep the objects and arrays of any JSON input may nest. */
export const MAX_JSON_DEPTH = 100;

export function sizeText(bytes: number): string {
  return bytes >= KIB * KIB ? `${bytes / KIB / KIB} MiB` : `${bytes / KIB} KiB`;
}
