import { readdirSync, readFileSync, statSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { sweep, tasks } from '../support/sweep.js';

// All made up, and put together here so that no scanner takes them for real ones.
const SHAPED = ['sk', 'ant', 'api03', 'Zq8'.repeat(12)].join('-');
const INHERITED = 'inherited-7f3a9c1e5b';
const OF_THE_ARM = 'arms-own-4d2b8e6a0c';
const PEM_LINE = 'TUFERSBVUCBGT1IgQSBURVNU'.repeat(2);

it('keeps keys out of every entry, every export and all that is printed', () => {
  const leak = `echo "$SERVICE_TOKEN $ARM_API_KEY ${SHAPED}"`;
  const box = sweep(
    {
      env: { ARM_API_KEY: OF_THE_ARM },
      retries: 0,
      arms: { a: {}, crash: {} },
      tasks: tasks(1, {
        prompt: `Use ${SHAPED}.`,
        setup: leak,
        graders: [{ kind: 'command', run: `cat kept; ${leak}; exit 1` }],
      }),
    },
    `${leak}; ${leak} > kept; env; printf %.9s "$SERVICE_TOKEN"; sleep 0.2; echo "\${SERVICE_TOKEN#?????????}"
     printf '\\377 %s\\n' "$SERVICE_TOKEN"; printf -- '-----BEGIN PRIVATE %s-----\\n${PEM_LINE}\\n-----END PRIVATE KEY-----\\n' KEY
     ${leak} >&2; [ $REPLAY_ARM = a ]`,
  );
  const { stdout, stderr } = box.go('', { SERVICE_TOKEN: INHERITED });
  const commands = [
    'audit l.jsonl',
    'show l.jsonl t0/a/0',
    'show l.jsonl t0/a/0 --raw',
    'l.jsonl --project rollout',
    'l.jsonl --project runs --format csv',
    ...['ab-bench-v2', 'tangle-cost', 'junit'].map((kind) => `export l.jsonl --to ${kind} --out -`),
  ];
  const exported = ['atif', 'harness-kit'].flatMap((kind) => {
    box.ok(`export l.jsonl --to ${kind} --out ${kind}`);
    return readdirSync(box.path(kind)).map((name) => box.read(`${kind}/${name}`));
  });
  const everything = [
    stdout,
    stderr,
    box.read('l.jsonl'),
    ...exported,
    ...commands.map((args) => box.ok(args).stdout),
  ].join('\n');
  for (const secret of [SHAPED, INHERITED, INHERITED.slice(9), OF_THE_ARM, PEM_LINE]) {
    expect(everything).not.toContain(secret);
  }
  expect(box.runs().find(({ arm }) => arm === 'a').answer).toContain(
    '[redacted:SERVICE_TOKEN] [redacted:ARM_API_KEY]',
  );
  for (const name of readdirSync(box.path('l.jsonl.blobs'))) {
    expect(statSync(box.path(`l.jsonl.blobs/${name}`)).mode & 0o777).toBe(0o600);
  }
});

it('finds a key at any place in a line too long to hold, and in one made to be slow', () => {
  const line = `"eyJ".repeat(3e6) + (" " + process.env.SERVICE_TOKEN).repeat(14e5)`;
  const box = sweep({}, `node -e 'console.log(${line})'`);
  box.finish('', { SERVICE_TOKEN: INHERITED });
  const pieces = box
    .data('stream.event')
    .map(({ blob }) => gunzipSync(readFileSync(box.path(`l.jsonl.blobs/${blob}.gz`))));
  expect(pieces).toHaveLength(2);
  expect(Buffer.concat(pieces).includes(INHERITED)).toBe(false);
});
