import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Folder {
  path: string;
  /** This folder and those above it, up to the source's root. */
  upwards: string[];
  names: string[];
  has(...names: string[]): boolean;
  /** Empty where there is no such file. */
  read(name: string): string;
}

export function openFolder(path: string, upwards: string[]): Folder {
  const names = list(path);
  return {
    path,
    upwards,
    names,
    has: (...wanted) => wanted.some((name) => names.includes(name)),
    read: (name) => (names.includes(name) ? readText(join(path, name)) : ""),
  };
}

export function list(path: string): string[] {
  try {
    return readdirSync(path);
  } catch {
    return [];
  }
}

export function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch {
    return "";
  }
}
