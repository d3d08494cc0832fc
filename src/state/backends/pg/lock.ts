/**
 * The advisory lock on a state's row, held by the connection that also does the writing.
 *
 * When that connection drops, so does the lock. A new connection takes it again before it does anything else, and
 * carries on only if nobody has held it or written the state in between.
 *
 * Runs that hold it jointly each have a shared lock on the row, under one application name.
 */
import { failedAs, PASSING_HOLDER, StoreError } from "../../backend.ts";
import type { Holder, JointLock } from "../../backend.ts";
import { formatLockInfo, JOINT_OPERATION, parseLockInfo, tandemHolder } from "../../lock/info.ts";
import type { LockInfo } from "../../lock/info.ts";
import { isMissingTable } from "./connection.ts";
import type { PgConnection, Query } from "./connection.ts";
import { unlessMissing } from "./tables.ts";
import type { Tables } from "./tables.ts";

interface Session {
  readonly pid: number;
  readonly application: string | null;
  readonly who: string;
  readonly since: Date | null;
}

const APPLICATION = "tandem ";
const JOINTLY = " jointly";
const TERRAFORM_CREATION_KEY = "-1";

/** Minus the 32-bit FNV-1 hash of the table's name. */
function openTofuCreationKey({ schemaName, tableName }: Tables): string {
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(`${schemaName}\0${tableName}`)) hash = (Math.imul(hash, 0x01000193) ^ byte) >>> 0;
  return String(-hash);
}

/** Tandem's own tables are optional: a role may have rights only to the peers' one. */
async function ifPermitted<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (thrown) {
    if (isMissingTable(thrown) || failedAs(thrown, "denied")) return undefined;
    throw thrown;
  }
}

export class AdvisoryLock implements JointLock {
  readonly expiry = "process";
  readonly #connection: PgConnection;
  readonly #tables: Tables;
  readonly #workspace: string;
  readonly #isUnchanged: (query: Query) => Promise<boolean>;
  /** What guards a state with no row yet. The peers use different keys, so both are taken. */
  readonly #creationKeys: readonly string[];
  #registered = false;
  #lost = false;
  #holdsCreationKeys = false;
  /** The lock that this connection has acquired, and not yet shared. */
  #exclusive?: string;

  constructor(
    connection: PgConnection,
    tables: Tables,
    workspace: string,
    isUnchanged: (query: Query) => Promise<boolean>,
  ) {
    this.#connection = connection;
    this.#tables = tables;
    this.#workspace = workspace;
    this.#isUnchanged = isUnchanged;
    this.#creationKeys = [TERRAFORM_CREATION_KEY, openTofuCreationKey(tables)];
  }

  async #rowKey(query: Query): Promise<string | undefined> {
    const rows = query<{ id: string }>(`SELECT id::text FROM ${this.#tables.states} WHERE name = $1`, [
      this.#workspace,
    ]);
    return (await unlessMissing(rows, []))[0]?.id;
  }

  async #session(query: Query): Promise<Session | undefined> {
    const rowKey = await this.#rowKey(query);
    const [session] = await query<Session>(
      `SELECT pid, application_name AS application, backend_start AS since, concat(usename, '@', host(client_addr)) AS who
      FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND pid <> pg_backend_pid()
        AND (mode = 'ExclusiveLock' OR application_name LIKE '${APPLICATION}%${JOINTLY}')
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND ((classid::bigint << 32) | objid::bigint) = ANY ($1::bigint[])
      ORDER BY classid`,
      [[...this.#creationKeys, ...(rowKey ? [rowKey] : [])]],
    );
    return session;
  }

  async #registration(query: Query): Promise<LockInfo | undefined> {
    const rows = await ifPermitted(
      query<{ info: string }>(`SELECT info FROM ${this.#tables.locks} WHERE name = $1`, [this.#workspace]),
    );
    return parseLockInfo(rows?.[0]?.info ?? "");
  }

  async #holder(query: Query, session: Session | undefined): Promise<Holder | undefined> {
    if (!session) return undefined;
    const { pid, application, who, since } = session;
    const isTandem = application !== null && application.startsWith(APPLICATION);
    const id = isTandem ? application.slice(APPLICATION.length).replace(JOINTLY, "") : `pg-${pid}`;
    const registered = await this.#registration(query);
    const note = `PostgreSQL backend ${pid}`;
    const seen = { id, operation: "run", note, who, version: "", created: since?.toISOString() ?? "", path: "" };
    return { id, info: registered?.id === id ? registered : seen, liveness: "alive" };
  }

  inspect(): Promise<Holder | undefined> {
    return this.#connection.use(async (query) => this.#holder(query, await this.#session(query)));
  }

  async #introduce(query: Query, info: LockInfo, suffix = ""): Promise<void> {
    // These make the server notice a machine that has vanished within about one lease period.
    const seconds = Math.ceil(tandemHolder(info)!.leaseMs / 6000);
    await query(
      `SELECT set_config('application_name', $1, false), set_config('tcp_keepalives_idle', $2, false),
        set_config('tcp_keepalives_interval', $2, false), set_config('tcp_keepalives_count', '4', false)`,
      [APPLICATION + info.id + suffix, String(seconds)],
    );
  }

  /** Gives whoever else has the lock, or undefined once this connection has it. */
  async #take(query: Query, info: LockInfo): Promise<Holder | undefined> {
    await this.#introduce(query, info);
    const rowKey = await this.#rowKey(query);
    // With a row, the creation keys must still be free: whoever holds them may have just made that row.
    const [{ granted }] = (await query(
      rowKey
        ? "SELECT pg_try_advisory_xact_lock_shared($1) AND pg_try_advisory_xact_lock_shared($2) AND pg_try_advisory_lock($3) AS granted"
        : "SELECT pg_try_advisory_lock($1) AND pg_try_advisory_lock($2) AS granted",
      [...this.#creationKeys, ...(rowKey ? [rowKey] : [])],
    )) as [{ granted: boolean }];
    this.#holdsCreationKeys = !rowKey;
    if (granted && rowKey === (await this.#rowKey(query))) return undefined;
    await query("SELECT pg_advisory_unlock_all()");
    const holder = await this.#holder(query, await this.#session(query));
    if (holder?.id !== info.id) return holder ?? PASSING_HOLDER;
    await this.#endSessionsOf(query, info.id);
    return PASSING_HOLDER;
  }

  /** The server may not yet have noticed that an earlier connection of ours was cut. */
  async #endSessionsOf(query: Query, id: string): Promise<void> {
    const sql =
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1 AND pid <> pg_backend_pid()";
    await query(sql, [APPLICATION + id]);
  }

  acquire(info: LockInfo): Promise<Holder> {
    return this.#connection.use(async (query) => {
      await this.#tables.create(query);
      await query("SELECT pg_advisory_unlock_all()");
      const rival = await this.#take(query, info);
      // Runs that share the lock come and go together, and each holds it for a moment without being registered.
      const isUnregistered = rival?.info?.version === "" && !rival.id.startsWith("pg-");
      if (rival) return isUnregistered && info.operation === JOINT_OPERATION ? PASSING_HOLDER : rival;
      this.#exclusive = info.id;
      const sql = `INSERT INTO ${this.#tables.locks} VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET id = $2, info = $3`;
      this.#registered =
        (await ifPermitted(query(sql, [this.#workspace, info.id, formatLockInfo(info)]))) !== undefined;
      this.#connection.onConnect = (fresh) => this.#retake(fresh, info);
      return { id: info.id, info };
    });
  }

  async #retake(query: Query, info: LockInfo): Promise<void> {
    const rival = await this.#take(query, info);
    if (rival?.passing) throw new StoreError("transient", "The connection that held the lock is still closing.");
    const ours = !rival && (!this.#registered || (await this.#registration(query))?.id === info.id);
    if (ours && (await this.#isUnchanged(query))) return;
    // From here on this connection only saves what the run had in flight, and `check` keeps it from writing the state.
    this.#lost = true;
    this.#connection.onConnect = undefined;
    await query("SELECT pg_advisory_unlock_all()");
  }

  get needsState(): boolean {
    return this.#holdsCreationKeys;
  }

  /** Takes a shared lock, and keeps it if the joint lock is still registered and `hasLasted`. */
  async #share(query: Query, info: LockInfo, hasLasted: () => Promise<boolean>): Promise<boolean> {
    await this.#introduce(query, info, JOINTLY);
    const rowKey = await this.#rowKey(query);
    const [row] = await query<{ granted: boolean | null }>("SELECT pg_try_advisory_lock_shared($1) AS granted", [
      rowKey,
    ]);
    const isShared = row?.granted === true && (await this.#registration(query))?.id === info.id && (await hasLasted());
    if (!isShared) await query("SELECT pg_advisory_unlock_all()");
    else if (this.#exclusive === info.id) await query("SELECT pg_advisory_unlock($1)", [rowKey]);
    this.#exclusive = undefined;
    return isShared;
  }

  /** The peers leave the registration alone, so only another holder, or an unchanged state, shows that none came between. */
  join(info: LockInfo): Promise<void> {
    const isHeld = async (query: Query): Promise<boolean> =>
      (await this.#session(query))?.application === APPLICATION + info.id + JOINTLY;
    return this.#connection.use(async (query) => {
      const isFirst = this.#exclusive === info.id;
      if (isFirst && !this.#registered)
        throw new StoreError("denied", `This role may not write ${this.#tables.locks}.`);
      this.requireNotLost();
      if (!(await this.#share(query, info, async () => isFirst || isHeld(query)))) {
        throw new StoreError("lost", "The runs that shared the state lock have ended.");
      }
      this.#connection.onConnect = async (fresh) => {
        this.#lost = !(await this.#share(fresh, info, async () => (await isHeld(fresh)) || this.#isUnchanged(fresh)));
        if (this.#lost) this.#connection.onConnect = undefined;
      };
    });
  }

  async leave(): Promise<void> {
    this.#connection.onConnect = undefined;
    await this.#connection.query("SELECT pg_advisory_unlock_all()");
    this.#lost = false;
  }

  /** For the task that writes the state: fails unless `query`'s connection holds the lock, if one was taken. */
  requireNotLost(): void {
    if (this.#lost)
      throw new StoreError(
        "lost",
        "The connection to PostgreSQL was cut, and the lock was taken or force-unlocked meanwhile.",
      );
  }

  /** Once there is a row, its own key replaces the creation keys, which block every other workspace. */
  async afterWrite(query: Query): Promise<void> {
    if (!this.#holdsCreationKeys) return;
    const [{ granted }] = (await query("SELECT pg_try_advisory_lock($1) AS granted", [await this.#rowKey(query)])) as [
      { granted: boolean },
    ];
    if (!granted) return;
    this.#holdsCreationKeys = false;
    await query("SELECT pg_advisory_unlock($1), pg_advisory_unlock($2)", this.#creationKeys);
  }

  async check(): Promise<void> {
    await this.#connection.query("SELECT 1");
    this.requireNotLost();
  }

  renew(): Promise<void> {
    return this.check();
  }

  release({ id, operation }: LockInfo): Promise<void> {
    this.#connection.onConnect = undefined;
    return this.#connection.use(async (query) => {
      await this.#unregister(query, id);
      await this.#endSessionsOf(query, id);
      // A run that was paused and evicted would keep its share.
      if (operation === JOINT_OPERATION) await ifPermitted(this.#endSessionsOf(query, id + JOINTLY));
      await query("SELECT pg_advisory_unlock_all()");
      if (operation === JOINT_OPERATION) this.#lost = false;
    });
  }

  async #unregister(query: Query, id: string): Promise<void> {
    await ifPermitted(query(`DELETE FROM ${this.#tables.locks} WHERE name = $1 AND id = $2`, [this.#workspace, id]));
  }

  forceRelease({ id }: Holder): Promise<void> {
    return this.#connection.use(async (query) => {
      const session = await this.#session(query);
      if (!session || (await this.#holder(query, session))?.id !== id) return;
      // First, or the holder would connect again and take the lock back.
      await this.#unregister(query, id);
      await query("SELECT pg_terminate_backend($1)", [session.pid]);
      if (session.application?.endsWith(JOINTLY)) await this.#endSessionsOf(query, id + JOINTLY);
    });
  }
}
