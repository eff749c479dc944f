import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { freePort } from './servers.ts';

const folders = [process.env.POSTGRES_BIN ?? '', ...(process.env.PATH ?? '').split(delimiter)];
export const POSTGRES = folders.find((folder) => folder && existsSync(join(folder, 'initdb')));
export const HOW_TO_GET_POSTGRES =
  'no PostgreSQL: run `micromamba create -p DIR -c conda-forge postgresql pgvector`, and set POSTGRES_BIN=DIR/bin';

/** A server of its own, with SCRAM logins, on loopback. */
export async function startPostgres() {
  if (!POSTGRES) throw new Error(HOW_TO_GET_POSTGRES);
  const folder = mkdtempSync(join(tmpdir(), 'leftoff-pg-'));
  chmodSync(folder, 0o777);
  writeFileSync(join(folder, 'password'), 'hunter2222');
  // PostgreSQL refuses to run as root.
  const options = {
    cwd: folder,
    env: { LANG: 'C' },
    stdio: 'ignore',
    ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}),
  };
  execFileSync(
    join(POSTGRES, 'initdb'),
    ['-D', 'data', '-U', 'admin', '-A', 'scram-sha-256', '--pwfile', 'password', '-E', 'UTF8', '--no-sync'],
    options,
  );
  const port = await freePort();
  const urlOf = (database) => `postgres://admin:hunter2222@127.0.0.1:${port}/${database}`;
  let [child, databases] = [undefined, 0];

  async function connect(url) {
    const client = new pg.Client(url).on('error', () => undefined);
    await client.connect();
    return client;
  }
  async function query(url, sql, values) {
    const client = await connect(url);
    return (await client.query(sql, values).finally(() => client.end())).rows;
  }
  async function start() {
    child = spawn(join(POSTGRES, 'postgres'), ['-D', 'data', '-p', String(port), '-h', '127.0.0.1', '-k', ''], options);
    for (let tries = 0; !(await query(urlOf('postgres'), 'SELECT 1').catch(() => false)); tries++) {
      if (tries > 600) throw new Error('PostgreSQL did not start');
      await sleep(50);
    }
  }
  /** An immediate shutdown: every connection drops, and the next start recovers as from a crash. */
  const crash = () => (child.kill('SIGQUIT') ? new Promise((done) => child.once('exit', done)) : undefined);
  await start();
  return {
    port,
    connect,
    query,
    start,
    crash,
    async database() {
      const name = `test_${++databases}`;
      await query(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async stop() {
      await crash();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
