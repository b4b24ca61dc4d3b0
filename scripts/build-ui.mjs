// The page of --ui is one script and one style sheet, with its libraries inside. No other operation reads them.
import { build } from "esbuild";

/** The page's files, as esbuild's `outputFiles`. */
export async function buildUi(root, dist) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [
      { in: "src/host/ui/page/main.tsx", out: "page" },
      { in: "src/host/ui/page/style.css", out: "page" },
    ],
    outdir: dist,
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome111", "firefox115", "safari16.4"],
    logLevel: "warning",
  });
  return outputFiles;
}
