// `with-model.mjs COMMAND [ARG...]` runs a command beside a scripted model of its own.
import { spawn } from "node:child_process";
import { startModel } from "../../scripts/scripted-model.mjs";

const [command, ...args] = process.argv.slice(2);
const model = await startModel();
const child = spawn(command, args, { stdio: "inherit", env: { ...process.env, ANTHROPIC_BASE_URL: model.url } });
child.on("exit", (code) => process.exit(code ?? 1));
