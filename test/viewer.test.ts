import { existsSync } from 'node:fs';
import { request } from 'node:http';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packageRoot } from '../src/paths.ts';
import { scratch } from './support/scratch.ts';
import { fixture, TOOLS } from './support/servers.ts';

const onPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
const CHROMIUM = process.env.CHROMIUM ?? onPath('chromium') ?? onPath('chromium-browser') ?? onPath('google-chrome');
const isSkipped = !CHROMIUM && !process.env.CI;
if (isSkipped)
  process.stderr.write(
    'Skipping the browser suite of test/viewer.test.ts: install chromium, or set CHROMIUM to its path\n',
  );

const HOSTILE = '<img src=x onerror="document.title=1"></script><script>document.title=1</script>';

async function serve(s) {
  const running = s.cli(['ui']);
  s.cleanups.push(() => running.child.kill() && running);
  return String(await new Promise((done) => running.child.stdout.once('data', done))).trim();
}

test('the server is on loopback, and answers only its token, Host and Origin', async () => {
  const url = new URL(await serve(scratch()));
  const authorization = `Bearer ${url.searchParams.get('token')}`;
  const status = (path, method, headers) =>
    new Promise((done) =>
      request(url.origin + path, { method, headers }, (response) => done(response.resume().statusCode)).end(
        method === 'POST' ? '{}' : undefined,
      ),
    );
  const api = (headers) => status('/api/projects', 'POST', headers);
  expect(url.hostname).toBe('127.0.0.1');
  expect(
    await Promise.all([
      status('/', 'GET'),
      status('/?token=no', 'GET'),
      status(`/${url.search}`, 'GET', { host: 'evil.example' }),
      status(`/${url.search}`, 'GET'),
    ]),
  ).toEqual([401, 401, 403, 200]);
  expect(
    await Promise.all([api({}), api({ authorization, origin: 'http://evil.example' }), api({ authorization })]),
  ).toEqual([401, 403, 200]);
});

describe.skipIf(isSkipped)('in Chromium', () => {
  let browser = null;
  beforeAll(async () => {
    const { chromium } = createRequire(join(TOOLS, '_'))('playwright-core');
    browser = await chromium.launch({
      executablePath: CHROMIUM ?? 'chromium',
      args: ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
    });
  });
  afterAll(() => browser?.close());

  /** Any script error, and any request that leaves the page's own origin, fails the test. */
  async function open(s, options = {}) {
    const url = await serve(s);
    const page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
    const faults = [];
    page
      .on('pageerror', (error) => faults.push(error.message))
      .on('request', (sent) => sent.url().startsWith(new URL(url).origin) || faults.push(sent.url()));
    s.cleanups.push(() => page.close().then(() => expect(faults).toEqual([])));
    await page.goto(url);
    const shows = (pattern) =>
      expect.poll(() => page.locator('main').innerText(), { timeout: 30_000 }).toMatch(pattern);
    return { page, shows, click: (name, role = 'button') => page.getByRole(role, { name }).first().click() };
  }

  test('an empty store says what to do', async () => {
    await (await open(scratch())).shows(/Nothing here yet[\s\S]*leftoff import/);
  });

  test("from the timeline to a session's chart, handoff and turns, at phone width; and what the next session is told", async () => {
    const s = scratch();
    await s.cli(['import', join(packageRoot, 'examples')]);
    const { page, shows, click } = await open(s, { viewport: { width: 375, height: 700 }, colorScheme: 'dark' });
    await shows(/shop-api[\s\S]*Move auth to JWT[\s\S]*checkpoint/);
    await click('Next session', 'link');
    await shows(/about \d+ tokens[\s\S]*Move auth to JWT/);
    await click('Timeline', 'link');
    await click('Move auth to JWT', 'link');
    await shows(/1 break point[\s\S]*Bash calls[\s\S]*Still failing[\s\S]*Edited: src\/routes\/refresh.ts/);
    expect(await page.locator('canvas').count()).toBe(1);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
    await click('Copy');
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('/rs 7c1e5a40');
  });

  test('search as you type, by keyboard, with stored text shown as text', async () => {
    const s = scratch();
    await s.import(s.transcript().title(HOSTILE).ask(`Renew the certificate ${HOSTILE}`).reply('Renewed.'));
    const { page, shows } = await open(s);
    await shows('onerror');
    await page.keyboard.press('/');
    await page.keyboard.type('certificates');
    await expect.poll(() => page.locator('mark').allInnerTexts(), { timeout: 30_000 }).toEqual(['certificate']);
    await page.getByLabel('kind').selectOption('gotcha');
    await shows('Nothing matches well');
    await page.getByLabel('kind').selectOption('');
    await page.locator('.hit').focus();
    await page.keyboard.press('Enter');
    await shows(/Turns[\s\S]*onerror/);
    expect([await page.title(), await page.locator('img').count()]).toEqual(['leftoff', 0]);
  });

  test('a memory is edited, pinned, finished and, once confirmed, forgotten', async () => {
    const s = scratch();
    await s.cli(['remember', '--type', 'todo', 'Rotate the keys']);
    const { page, shows, click } = await open(s);
    await click('Memories', 'link');
    await click('Edit');
    await page.getByLabel('Memory', { exact: true }).fill('Rotate the zebrafinch keys');
    for (const name of ['Save', 'Pin', 'Finish', 'Forget', 'Keep it']) await click(name);
    await shows(/zebrafinch[\s\S]*pinned · done/);
    for (const name of ['Forget', 'Erase for good']) await click(name);
    await shows('Nothing is remembered yet');
    expect(s.stored()).not.toContain('zebrafinch');
  });

  test("a save's edit is a new version that can be compared, and servers are checked", async () => {
    const s = scratch();
    s.configure(
      JSON.stringify({ environments: { lab: { servers: { up: fixture(), dead: { command: '/no/such/program' } } } } }),
    );
    await s.cli(['save', 'plan', '--summary', 'Use cookies']);
    const { page, shows, click } = await open(s);
    await click('plan', 'link');
    await click('Edit');
    await page.getByLabel('Summary').fill('Use headers');
    await click('Save as a new version');
    await expect.poll(() => page.locator('del, ins').allInnerTexts()).toEqual(['cookies', 'headers']);
    expect((await s.cli(['show', 'plan'])).stdout).toContain('Use headers');
    await click('Environments and sync', 'link');
    await click('Check health');
    await shows(/19 tools[\s\S]*down[\s\S]*ENOENT[\s\S]*Off: everything stays/);
  });
});
