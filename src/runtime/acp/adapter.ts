// Any agent that speaks the Agent Client Protocol, version 1, over stdio.
import { refuse } from "../../schema/errors.ts";
import type { Adapter, Launch, LaunchPlan } from "../adapter.ts";
import { bringsOwnLogin, routedEnv } from "../profile/profile-use.ts";
import type { AcpConversation } from "./conversation.ts";

async function plan(launch: Launch): Promise<LaunchPlan> {
  const { route } = launch.request;
  // Only a launch loads the SDK: a request is checked without it.
  const [{ AcpConversation: Conversation }, { setupOf }, judge] = await Promise.all([
    import("./conversation.ts"),
    import("./known-agents.ts"),
    launch.loadJudge(),
  ]);
  const env = routedEnv(route, launch);
  const known = await setupOf(launch, env);
  const { env: changed, writable = [], forgetsCancelledTurn, afterStart, beforeAnswer, ...setup } = known;
  const ownFolders = launch.request.sandbox ? [...writable, ...(route.writable ?? [])] : [];
  let conversation: AcpConversation | undefined;
  return {
    args: [],
    env: { ...env, ...changed },
    files: {},
    ...setup,
    writable: { folders: [launch.homePath, ...ownFolders], files: [] },
    stdin: "",
    withoutGuard: true,
    converse(channel): AcpConversation {
      conversation = new Conversation(launch, judge, channel, { forgetsCancelledTurn, afterStart, beforeAnswer });
      return conversation;
    },
    read(line): [] {
      conversation?.read(line);
      return [];
    },
    atExit: (code, stderr) => conversation?.atExit(code, stderr) ?? [],
  };
}

export const acp: Adapter = {
  async check({ route }, given): Promise<void> {
    if (route.native_provider !== null)
      refuse(`ACP has no way to name the provider "${route.native_provider}".`, "Give it a profile with process_env.");
    // It refuses an address with no credential.
    bringsOwnLogin(route, given);
  },
  // The agent names its model when the session opens, and that is checked before the prompt is sent.
  ownModels: async () => [],
  plan,
  login: { variables: [], findStored: async () => ({}), remedy: "Run it by hand and log in, or export its key." },
};
