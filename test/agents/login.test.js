// A login that a real agent renews in a throwaway home reaches the user, whatever becomes of the run.
import { readdirSync } from 'node:fs';
import { describe, test, vi } from 'vitest';
import { AGENTS, claude, codex } from './rig/agents.js';
import { bench } from './rig/bench.js';
import { expireLogin, RENEWED } from './rig/renewal.js';

const THROWAWAY = { home: 'throwaway', auth: 'login' };
const EXPIRED = { status: 401, error: { type: 'authentication_error', message: 'Expired.' } };

async function withExpiredLogin(context, agent) {
  const rig = await bench(context, agent);
  rig.model.vary = ({ key }) => (key === RENEWED.access ? undefined : EXPIRED);
  return { ...rig, login: await expireLogin(context, rig, agent) };
}

describe.for(AGENTS)('$kind', (agent) => {
  // The made-up plugin that renews opencode's login cannot recover from a race.
  const concurrency = [claude, codex].includes(agent) ? 3 : 1;

  test(`keeps the user logged in, with ${concurrency} at a time`, async (context) => {
    const { login, plan, run, runs, read } = await withExpiredLogin(context, agent);
    plan({ ...THROWAWAY, seeds: concurrency, concurrency, arms: { only: login.arm } });
    await run();

    context.expect(read(login.file)).toContain(RENEWED.refresh);
    context.expect(await runs()).toMatchObject(Array(concurrency).fill({ pass: true }));
  });
});

test('a login that is renewed just before the runner is killed still reaches the user', async (context) => {
  const { login, model, plan, start, read, path } = await withExpiredLogin(context, codex);
  // The runner is frozen before codex starts, so that it never sees the renewal.
  const wrap = ['sh', '-c', 'case "$2" in exec) kill -STOP $PPID;; esac; exec "$@"', 'sh'];
  plan({ ...THROWAWAY, arms: { only: { ...login.arm, wrap } } });
  const runner = start();
  context.onTestFinished(() => void runner.child.kill('SIGKILL'));
  await vi.waitUntil(() => model.requests.some(({ key }) => key === RENEWED.access), 60_000);
  runner.child.kill('SIGKILL');

  await vi.waitUntil(() => readdirSync(path('tmp')).length === 0, 30_000);
  context.expect(read(login.file)).toContain(RENEWED.refresh);
});
