import { fileURLToPath } from "node:url";
import { offlinePrefix } from "../../scripts/offline.mjs";

/**
 * For test/package, which runs with a network: the command line that runs `argv` with loopback alone.
 * That loopback is a new one, so the command must start its own scripted model.
 */
export function offline(...argv: string[]): string[] {
  return [...offlinePrefix(), ...argv];
}

/** As `offline`, with a scripted model started inside and named in ANTHROPIC_BASE_URL. */
export function offlineWithModel(...argv: string[]): string[] {
  return offline(process.execPath, fileURLToPath(new URL("with-model.mjs", import.meta.url)), ...argv);
}
