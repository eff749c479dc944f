import { randomBytes } from 'node:crypto';
import type { Client } from 'pg';
import { Fault } from '../fault.ts';

/** A record's space is its owner's role, or this for the team. No role can have this name. */
export const TEAM = '';
/** Said in each query as well as in the policy, because a superuser is not bound by policies. */
export const VISIBLE = "space IN (current_user::text, '')";
const VERSION = 1;

const TABLES = `
CREATE SCHEMA IF NOT EXISTS leftoff;
CREATE TABLE leftoff.server AS SELECT gen_random_uuid()::text AS id, ${VERSION} AS version;
CREATE SEQUENCE leftoff.versions;
CREATE TABLE leftoff.records (
  space text COLLATE "C" NOT NULL, id text COLLATE "C" NOT NULL, owner text NOT NULL DEFAULT current_user, writer text NOT NULL DEFAULT current_user,
  version bigint NOT NULL DEFAULT nextval('leftoff.versions'), base bigint, body text, PRIMARY KEY (space, id)
);
CREATE INDEX ON leftoff.records (version);

-- Writers take turns, so versions become visible in order and a reader's cursor can never pass a late commit.
CREATE FUNCTION leftoff.take_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM pg_advisory_xact_lock(7010116); RETURN NULL; END $$;
CREATE TRIGGER take_turn BEFORE INSERT OR UPDATE ON leftoff.records EXECUTE FUNCTION leftoff.take_turn();

CREATE FUNCTION leftoff.revise() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF OLD.body IS NULL OR (NEW.body IS NULL AND OLD.owner <> current_user) THEN RETURN NULL; END IF;
  NEW.writer := current_user;
  NEW.version := nextval('leftoff.versions');
  IF to_regclass('leftoff.passages') IS NOT NULL THEN DELETE FROM leftoff.passages WHERE space = OLD.space AND id = OLD.id; END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER revise BEFORE UPDATE ON leftoff.records FOR EACH ROW EXECUTE FUNCTION leftoff.revise();

ALTER TABLE leftoff.records ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own_or_team ON leftoff.records USING (${VISIBLE});`;

const PASSAGES = `
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE leftoff.passages (
  space text COLLATE "C" NOT NULL, id text COLLATE "C" NOT NULL, n int NOT NULL, model text NOT NULL, hit jsonb NOT NULL, words text NOT NULL,
  terms tsvector NOT NULL, embedding vector NOT NULL, PRIMARY KEY (space, id, n), FOREIGN KEY (space, id) REFERENCES leftoff.records
);
CREATE INDEX ON leftoff.passages USING gin (terms);
ALTER TABLE leftoff.passages ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own_or_team ON leftoff.passages USING (${VISIBLE});`;

export type ServerInfo = { id: string; me: string; latest: number; searches: boolean };

const has = async (server: Client, table: string): Promise<boolean> =>
  (await server.query('SELECT to_regclass($1) AS found', [table])).rows[0].found !== null;

export async function serverInfo(server: Client): Promise<ServerInfo> {
  const sql = `SELECT id, version, current_user AS me, (SELECT last_value FROM leftoff.versions) AS latest, to_regclass('leftoff.passages') IS NOT NULL AS searches FROM leftoff.server`;
  const [{ version, latest, ...info }] = (await server.query(sql)).rows;
  if (version > VERSION) throw new Fault('The sync server was set up by a newer leftoff. Upgrade leftoff to use it.');
  return { ...info, latest: Number(latest) };
}

/** A member can set neither who owns or wrote a record nor its version, and can delete none. */
async function grant(server: Client, name: string): Promise<void> {
  const role = server.escapeIdentifier(name);
  await server.query(`GRANT USAGE ON SCHEMA leftoff TO ${role}; GRANT SELECT ON leftoff.server TO ${role}; GRANT USAGE, SELECT ON leftoff.versions TO ${role};
    GRANT SELECT, INSERT (space, id, base, body), UPDATE (body) ON leftoff.records TO ${role}`);
  if (await has(server, 'leftoff.passages'))
    await server.query(`GRANT SELECT, INSERT, DELETE ON leftoff.passages TO ${role}`);
}

/** Creates what is missing. Without pgvector, or the right to add it, all but search on the server works. */
export async function prepareServer(server: Client): Promise<ServerInfo> {
  if (Number((await server.query('SHOW server_version_num')).rows[0].server_version_num) < 150_000)
    throw new Fault('Sync needs PostgreSQL 15 or later.');
  await server.query('SELECT pg_advisory_lock(7010117)');
  if (!(await has(server, 'leftoff.server'))) await server.query(TABLES);
  const isAdded = !(await has(server, 'leftoff.passages')) && (await server.query(PASSAGES).then(Boolean, () => false));
  for (const { name, admin } of isAdded ? await members(server) : []) if (!admin) await grant(server, name);
  await server.query('SELECT pg_advisory_unlock(7010117)');
  return serverInfo(server);
}

export async function members(server: Client): Promise<{ name: string; admin: boolean }[]> {
  const sql = `SELECT DISTINCT pg_get_userbyid(grantee) AS name, grantee = relowner AS admin
    FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = 'leftoff.records'::regclass ORDER BY 2 DESC, 1`;
  return (await server.query(sql)).rows;
}

/** PostgreSQL only warns of a GRANT that has no effect. */
async function assertAdmin(server: Client): Promise<void> {
  const [{ may }] = (
    await server.query(
      "SELECT pg_has_role(relowner, 'USAGE') AS may FROM pg_class WHERE oid = 'leftoff.records'::regclass",
    )
  ).rows;
  if (!may) throw new Fault('Only the role that set the server up can change its members.');
}

/** Returns the password, if the role had to be created. */
export async function addMember(server: Client, name: string): Promise<string | undefined> {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_.@-]*$/u.test(name) || Buffer.byteLength(name) > 63 || /^public$/i.test(name))
    throw new Fault("A member's name is one word of letters and digits.");
  await assertAdmin(server);
  const password = (await server.query('SELECT 1 FROM pg_roles WHERE rolname = $1', [name])).rowCount
    ? undefined
    : randomBytes(18).toString('base64url');
  if (password)
    await server.query(`CREATE ROLE ${server.escapeIdentifier(name)} LOGIN PASSWORD ${server.escapeLiteral(password)}`);
  await grant(server, name);
  return password;
}

export async function removeMember(server: Client, name: string): Promise<void> {
  await assertAdmin(server);
  if (!(await members(server)).some((member) => member.name === name && !member.admin))
    throw new Fault(`${name} is not a member that can be removed.`);
  const role = server.escapeIdentifier(name);
  await server.query(
    `REVOKE ALL ON ALL TABLES IN SCHEMA leftoff FROM ${role}; REVOKE ALL ON leftoff.versions FROM ${role}; REVOKE ALL ON SCHEMA leftoff FROM ${role}`,
  );
}
