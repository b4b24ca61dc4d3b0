// The connection to the team's Postgres. A process has one pool for each URL, which does not keep it alive.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Db, PgBoss } from "pg-boss";
import { attempt } from "../../process/attempt.ts";
import { callerEnv } from "../../process/environment.ts";
import { redactor } from "../../process/redact.ts";
import { DelegateError, hasCode, messageOf, refuse } from "../../schema/errors.ts";
import { QUEUE_URL, queueUrlIn } from "../../schema/team.ts";
import { FORMAT_TABLE, MIGRATIONS, SCHEMA } from "./tables.ts";

const CONNECT_MS = 8000;
const QUERY_MS = 60_000;
/** A frozen process must not keep its locks from the others. */
const BEGIN = "begin; set local idle_in_transaction_session_timeout = '10s'";
/** A listing asks about many jobs, and should wait for a dead server only once. */
const FAILURE_HOLDS_MS = 1000;
const RETRY_MS = 1000;

/** Postgres is down or out of reach, which may pass. */
export class Unreachable extends DelegateError {}

export class NewerFormat extends DelegateError {}

export interface Sql {
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  /** For pg-boss. */
  executeSql: Db["executeSql"];
}

/** SQLSTATE: a broken connection, a deadlock, no resources, a shutdown, a timeout, or a standby that only reads. */
const PASSES = /^(08|40|53|57|55P03|25P03|25006|XX000)/;
/** A wrong password, an unknown database, or too few rights. */
const IS_REFUSED = /^(28|3D|42501)/;
const NETWORK = /^E(CONN|HOST|NET|NOTFOUND|AI_|PIPE|TIMEDOUT|ADDR)/;

export class Team implements Sql {
  id = "";
  /** The host and the database, for messages. */
  readonly place: string;
  private readonly pool: pg.Pool;
  private readonly hide: (text: string) => string;
  private lastTransaction: Promise<unknown> = Promise.resolve();
  private boss: { started: Promise<PgBoss>; users: number } | null = null;

  private readonly url: string;
  /** For a runner, whose jobs must outlast a changed password or an expired certificate too. */
  waitsOutRefusals = false;

  constructor(url: string) {
    // A socket's URL has a user and no host.
    const parsed = attempt(() => new URL(url.replace(/@\//, "@localhost/")));
    if (
      !parsed ||
      !/^postgres(ql)?:$/.test(parsed.protocol) ||
      `${parsed.pathname}${parsed.hash}`.includes("@") ||
      /^[^=]*@/.test(parsed.search)
    )
      refuse(
        `${QUEUE_URL} is no Postgres URL.`,
        "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any /, # or ? in the password percent-encoded.",
      );
    this.place = `${parsed.searchParams.get("host") ?? parsed.host}${parsed.pathname}`;
    this.hide = redactor([url]);
    // Without this, pg reads these as verify-full, and warns of that on stderr.
    const isAsPsql =
      !/^(prefer|require|verify-ca)$/.test(parsed.searchParams.get("sslmode") ?? "") ||
      parsed.searchParams.has("uselibpqcompat");
    this.url = isAsPsql ? url : `${url}&uselibpqcompat=true`;
    this.pool = new pg.Pool({
      connectionString: this.url,
      application_name: "claude-delegate",
      max: 3,
      allowExitOnIdle: true,
      keepAlive: true,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
    });
    // The query that a broken connection fails says so too.
    this.pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  private explain(error: unknown): unknown {
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    const code = String((cause as { code?: string }).code ?? "");
    const said = this.hide(messageOf(cause));
    const isServers = cause instanceof pg.DatabaseError;
    // pg gives no code to a dropped connection or a timeout, nor to a server without TLS or a missing password.
    const mayPass = isServers
      ? PASSES.test(code)
      : code
        ? NETWORK.test(code) || (cause as { syscall?: string }).syscall === "connect"
        : !/SSL|SASL/.test(said);
    if (mayPass)
      return new Unreachable("input_error", `The team's queue at ${this.place} cannot be reached: ${said}.`, {
        hint: `Check ${QUEUE_URL} and the server, and call again.`,
      });
    if (isServers && !IS_REFUSED.test(code)) return error;
    const Kind = this.waitsOutRefusals ? Unreachable : DelegateError;
    return new Kind("input_error", `The team's queue at ${this.place} cannot be used: ${said}.`, {
      hint: `Check the user, password, database and sslmode in ${QUEUE_URL}. The user must be able to create a schema.`,
    });
  }

  private sqlOf(client: Pick<pg.Pool, "query">, ms = QUERY_MS): Sql {
    const executeSql: Sql["executeSql"] = async (text, values) => {
      try {
        return await client.query({ text, values, query_timeout: ms } as pg.QueryConfig);
      } catch (error) {
        throw this.explain(error);
      }
    };
    return { executeSql, query: async (text, values) => (await executeSql(text, values)).rows };
  }

  executeSql: Sql["executeSql"] = (text, values) => this.sqlOf(this.pool).executeSql(text, values);

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.sqlOf(this.pool).query(text, values);
  }

  /** For a heartbeat, which must not wait long on a connection that has died in silence. */
  within(ms: number): Sql {
    return this.sqlOf(this.pool, ms);
  }

  /** One at a time, so that a heartbeat, or pg-boss inside a transaction, always finds a free connection. */
  transaction<T>(use: (sql: Sql) => Promise<T>): Promise<T> {
    const run = async (): Promise<T> => {
      const client = await this.pool.connect().catch((error: unknown) => Promise.reject(this.explain(error)));
      const sql = this.sqlOf(client);
      try {
        await sql.query(BEGIN);
        const result = await use(sql);
        await sql.query("commit");
        client.release();
        return result;
      } catch (error) {
        // Closing the connection rolls back, whatever state it is in.
        client.release(true);
        throw error;
      }
    };
    const result = this.lastTransaction.then(run);
    this.lastTransaction = result.catch(() => {});
    return result;
  }

  /** pg-boss has timers, so it runs only while it is used. It installs and migrates its own tables as it starts. */
  async withBoss<T>(use: (boss: PgBoss) => Promise<T>): Promise<T> {
    this.boss ??= { started: this.startBoss(), users: 0 };
    const shared = this.boss;
    shared.users++;
    try {
      return await use(await shared.started);
    } finally {
      if (--shared.users === 0) {
        this.boss = null;
        await shared.started.then((boss) => boss.stop({ graceful: false })).catch(() => {});
      }
    }
  }

  private async startBoss(): Promise<PgBoss> {
    const boss = new (await import("pg-boss")).PgBoss({
      db: { executeSql: this.executeSql },
      schema: SCHEMA,
      // `sweep` calls it, and not while the runners are still finding a restarted server.
      supervise: false,
      monitorIntervalSeconds: 1,
      schedule: false,
      registerInstance: false,
    });
    boss.on("error", () => {});
    return boss.start().catch(async (error: unknown) => {
      await boss.stop({ graceful: false }).catch(() => {});
      throw error;
    });
  }

  /**
   * Calls `wake` with each payload, and with null after each connect. Returns the function that ends it. Whoever listens
   * also polls, since a pooler in transaction mode passes no notification on.
   */
  async listen(channel: string, wake: (payload: string | null) => void): Promise<() => Promise<void>> {
    const options = { connectionString: this.url, application_name: "claude-delegate", query_timeout: QUERY_MS };
    // It is never started. Only its listener is used, which connects again by itself after each error.
    const boss = new (await import("pg-boss")).PgBoss(options).on("error", () => {});
    const db = boss.getDb() as Db & { open(): Promise<void> };
    await db.open();
    const handle = await db.listen?.(channel, wake, () => wake(null)).catch(() => null);
    return async () => handle?.close();
  }

  /** Refuses tables of a newer format. Null where there are none yet. */
  async readFormat(sql: Sql = this): Promise<number | null> {
    const rows = await sql
      .query<{ format: number; id: string }>(`select format, id from ${FORMAT_TABLE}`)
      .catch((error: unknown) => (hasCode(error, "42P01") ? [] : Promise.reject(error)));
    const [found] = rows;
    if (!found) return null;
    if (found.format > MIGRATIONS.length)
      throw new NewerFormat(
        "input_error",
        `The team's queue at ${this.place} has format ${found.format}, and this version reads format ${MIGRATIONS.length}.`,
        { hint: "Update claude-delegate." },
      );
    this.id = found.id;
    return found.format;
  }

  async install(): Promise<this> {
    if ((await this.readFormat()) === MIGRATIONS.length) return this;
    await this.withBoss(() =>
      this.transaction(async (sql) => {
        await sql.query("select pg_advisory_xact_lock(hashtext($1))", [FORMAT_TABLE]);
        for (const step of MIGRATIONS.slice((await this.readFormat()) ?? 0)) await sql.query(step);
        await sql.query(`update ${FORMAT_TABLE} set format = $1`, [MIGRATIONS.length]);
      }),
    );
    await this.readFormat();
    return this;
  }
}

const opened = new Map<string, Promise<Team>>();

/** The queue that the caller's environment names, with its tables in place. */
export function openTeam(): Promise<Team> {
  const url =
    queueUrlIn(callerEnv()) ||
    refuse(`${QUEUE_URL} is not set, so there is no team's queue to ask.`, "Set it to the queue's postgres:// URL.");
  const known = opened.get(url);
  if (known) return known;
  const opening = new Team(url).install();
  opened.set(url, opening);
  opening.catch(() => setTimeout(() => opened.delete(url), FAILURE_HOLDS_MS).unref());
  return opening;
}

/** Repeats `action` while Postgres is out of reach. Once `signal` aborts, it rejects with the last error. */
export async function untilReached<T>(action: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof Unreachable) || signal?.aborted) throw error;
      await sleep(RETRY_MS, undefined, { signal }).catch(() => Promise.reject(error));
    }
  }
}
