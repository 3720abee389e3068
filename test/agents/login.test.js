// A login that a real agent renews in a throwaway home reaches the user, whatever becomes of the run.
import { readdirSync } from 'node:fs';
import { describe, test, vi } from 'vitest';
import { claude, codex } from './rig/agents.js';
import { bench } from './rig/bench.js';
import { expireLogin, RENEWED } from './rig/renewal.js';

const THROWAWAY = { home: 'throwaway', auth: 'login' };
/** Long enough for the other runs to try the same refresh token. */
const SLOW_RENEWAL_MS = 1500;
const EXPIRED = { status: 401, error: { type: 'authentication_error', message: 'Expired.' } };

async function withExpiredLogin(context, agent, delayMs) {
  const rig = await bench(context, agent);
  rig.model.vary = ({ key }) => (key === RENEWED.access ? undefined : EXPIRED);
  return { ...rig, login: await expireLogin(context, rig, agent, delayMs) };
}

test('a login that claude renews when it is asked for its status reaches the user', async (context) => {
  const { login, plan, run, runs, read } = await withExpiredLogin(context, claude);
  plan({ ...THROWAWAY, arms: { only: login.arm } });
  await run();

  context.expect(read(login.file)).toContain(RENEWED.refresh);
  context.expect(await runs()).toMatchObject([{ pass: true }]);
});

describe.for([claude, codex])('$kind', (agent) => {
  test('completes three runs that all start with the same expired login', async (context) => {
    const { login, plan, run, runs, read } = await withExpiredLogin(
      context,
      agent,
      SLOW_RENEWAL_MS,
    );
    // Only the runs may renew it, and not the questions that come before them.
    const wrap = ['sh', '-c', 'case "$2" in -p | exec) exec "$@";; esac', 'sh'];
    plan({ ...THROWAWAY, seeds: 3, concurrency: 3, arms: { only: { ...login.arm, wrap } } });
    await run();

    context.expect(read(login.file)).toContain(RENEWED.refresh);
    context.expect((await runs()).filter(({ pass }) => pass)).toHaveLength(3);
  });
});

test('a login that is renewed just before the runner is killed still reaches the user', async (context) => {
  const { login, model, plan, start, read, path } = await withExpiredLogin(context, codex);
  // The runner is frozen as codex starts the run, so that it never sees the renewal.
  const wrap = ['sh', '-c', '[ "$2" = exec ] && kill -STOP $PPID && exec "$@"', 'sh'];
  plan({ ...THROWAWAY, arms: { only: { ...login.arm, wrap } } });
  const runner = start();
  context.onTestFinished(() => void runner.child.kill('SIGKILL'));
  await vi.waitUntil(() => model.requests.some(({ key }) => key === RENEWED.access), 60_000);
  context.expect(read(login.file)).not.toContain(RENEWED.refresh);
  runner.child.kill('SIGKILL');

  await vi.waitUntil(() => readdirSync(path('tmp')).length === 0, 30_000);
  context.expect(read(login.file)).toContain(RENEWED.refresh);
});
