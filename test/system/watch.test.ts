import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { newBox, until } from "../support/box.ts";
import { STAND_IN } from "../support/stand-in.ts";

test("in a terminal, the table follows a resize, and q and Ctrl-C leave the terminal as it was", async () => {
  const box = await newBox();
  const repo = box.repo();
  const tmux = async (...args) =>
    (await box.exec(["tmux", "-S", join(box.dir, "tmux"), ...args], { cwd: repo })).stdout;
  onTestFinished(() => tmux("kill-server"));
  const shows = (pattern) => until(async () => (await tmux("capture-pane", "-p")).match(pattern));
  const call = { type: "tool_use", id: "t", name: "\u001b]2;taken\u0007", input: {} };
  const steps = [{ emit: { type: "assistant", message: { id: "m", content: [call] } } }, { hang: true }];
  const job = (await box.submit(repo, steps, ...STAND_IN, "--no-verify", "--best-of", "2")).json;

  const watch = `'${process.execPath}' '${join(root, "dist/cli.js")}' --watch`;
  const round = `${watch}; code=$?; [ "$(stty -g)" = "$was" ] && echo "restored $code"; read _`;
  await tmux("new-session", "-d", "-x", "100", "-y", "12", "sh", "-c", `was=$(stty -g); ${round}; clear; ${round}`);
  await shows(
    new RegExp(`^${job.job_id.slice(0, 8)} .*\n(  \\w{8} +working +\\\\u001b\\]2;taken.*\n){2}2 running`, "m"),
  );
  expect(await tmux("display", "-p", "#{pane_title}")).not.toBe("taken\n");

  await tmux("resize-window", "-x", "50", "-y", "4");
  await shows(/^JOB +PHASE +TIME +VERDICT +TASK\n.+\n.+\n2 running.*1 not shown/);
  for (const key of ["q", "C-c"]) {
    await shows(/^JOB/);
    await tmux("send-keys", key);
    await shows(/^restored 0\n/);
    expect(await tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1\n");
    if (key === "q") await tmux("send-keys", "Enter");
  }
  expect((await box.cli(["--cancel", "--job", job.job_id])).json.state).toBe("cancelled");
});
