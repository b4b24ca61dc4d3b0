import { QUEUE_URL, queueUrlIn } from "../../schema/team.ts";
import { type Check, fine, warning } from "./finding.ts";

const NAME = "team_queue";

/**
 * @finding team_queue With a queue URL: the connection, and whether it has TLS.
 * @finding team_runners Whether a runner is up.
 */
export const checkTeamQueue: Check = async ({ env }) => {
  if (!queueUrlIn(env)) return [];
  const [{ openTeam }, { IS_UP }, { RUNNERS }] = await Promise.all([
    import("../../schedule/team/database.ts"),
    import("../../schedule/team/rows.ts"),
    import("../../schedule/team/tables.ts"),
  ]);
  const team = await openTeam();
  const [facts] = await team.query<{ version: string; runners: number; is_tls: boolean | null; is_local: boolean }>(
    `select current_setting('server_version') as version,
      (select count(*)::integer from ${RUNNERS} r where ${IS_UP}) as runners,
      (select ssl from pg_stat_ssl where pid = pg_backend_pid()) as is_tls,
      coalesce(inet_client_addr() << '127.0.0.0/8' or inet_client_addr() = '::1', true) as is_local`,
  );
  const { version = "", runners = 0, is_tls: isTls, is_local: isLocal } = facts ?? {};
  const found = `PostgreSQL ${version.split(" ")[0]} at ${team.place} answers, ${isTls ? "with" : "without"} TLS.`;
  return [
    isTls || isLocal
      ? fine(NAME, found)
      : warning(
          NAME,
          `${found} Sources and patches cross the network in the clear.`,
          `Add ?sslmode=verify-full to ${QUEUE_URL}.`,
        ),
    runners > 0
      ? fine("team_runners", `${runners} up.`)
      : warning("team_runners", "No runner is up, so queued jobs wait.", "Start one with claude-delegate daemon."),
  ];
};
