// Sweeps of scripted agents: shell scripts that log each launch outside the ledger.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { ROOT, sandbox } from './command.js';

export const PATH = `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`;
export const SAYS_DONE = { kind: 'answer', contains: 'done' };

export const tasks = (count, more = {}) =>
  Array.from({ length: count }, (_, index) => ({
    id: `t${index}`,
    prompt: `Do ${index}.`,
    ...more,
  }));
/** A line of shell that prints a value as JSON. */
export const printJson = (value) => `printf '%s\\n' '${JSON.stringify(value)}'`;
export const usage = (usd, tokens) => printJson({ type: 'replay.usage', usd, tokens });
export const capture = (name) => join(ROOT, 'test/fixtures/agents', `${name}.jsonl`);
export const cellOf = ({ task, arm, seed }) => `${task}/${arm}/${seed}`;

export async function until(condition, seconds = 30) {
  for (const deadline = Date.now() + seconds * 1000; !condition(); await setTimeout(10)) {
    if (Date.now() > deadline) throw new Error(`still not so: ${condition}`);
  }
}

/** A process that has ended and that nobody has reaped yet is not alive. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== 'linux' || !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/**
 * Writes sweep.json and its agent into a `tempFolder`. The script has `$OUT`, a folder outside its
 * workspace, and `$CELL`.
 */
export function writeSweep(folder, config = {}, script = 'echo done') {
  for (const name of ['out', 'tmp']) mkdirSync(folder.path(name));
  const env = {
    PATH,
    OUT: folder.path('out'),
    TMPDIR: folder.path('tmp'),
    HOME: folder.path('home'),
  };
  const configure = (changes) => {
    config = { ...config, ...changes };
    const base = {
      agent: { kind: 'command', argv: ['sh', './agent.sh'] },
      preflight: false,
      guards: { premises: false },
      arms: { a: {} },
      defaults: { graders: [SAYS_DONE] },
      tasks: tasks(1),
    };
    folder.write('sweep.json', JSON.stringify({ ...base, ...config }, null, 2));
  };
  const logged = (name) =>
    folder.exists(`out/${name}`) ? folder.read(`out/${name}`).split('\n').filter(Boolean) : [];
  configure({});
  folder.write(
    'agent.sh',
    `CELL=$REPLAY_TASK/$REPLAY_ARM/$REPLAY_SEED\necho "$CELL" >> "$OUT/$REPLAY_PHASE"\n${script}\n`,
  );

  return {
    env,
    configure,
    logged,
    launches: () => logged('run'),
    data: (type) =>
      folder
        .entries()
        .filter((entry) => entry.type === type)
        .map(({ data }) => data),
    scratch: () => readdirSync(env.TMPDIR),
    holds: (text) =>
      folder.exists('l.jsonl') && readFileSync(folder.path('l.jsonl')).includes(text),
  };
}

/** A sweep that the built command runs. The arguments are those of `writeSweep`. */
export function sweep(config, script) {
  const box = sandbox();
  const written = writeSweep(box, config, script);
  const { env } = written;
  const argsOf = (args) => [
    'run',
    'sweep.json',
    '--ledger',
    'l.jsonl',
    ...args.split(' ').filter(Boolean),
  ];

  return {
    ...box,
    ...written,
    go: (args = '', more = {}) => box.run(argsOf(args), { env: { ...env, ...more } }),
    finish: (args = '', more = {}) => box.ok(argsOf(args), { env: { ...env, ...more } }),
    begin(args = '', more = {}) {
      const running = box.start(argsOf(args), { env: { ...env, ...more } });
      running.child.stdout.resume();
      return running;
    },
    runs: () => box.lines('runs').filter(({ phase }) => phase === 'run'),
    audit: () => JSON.parse(box.run('audit l.jsonl --format json').stdout),
  };
}

export function git(cwd, ...args) {
  const who = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', [...who, ...args], { cwd, env: { PATH }, encoding: 'utf8' }).trim();
}

/** Lines of shell that print a claude run, with these tool calls as [name, input, failed]. */
export function claudeRun(calls, answer = 'done') {
  const usage = { input_tokens: 100, cache_read_input_tokens: 20, output_tokens: 5 };
  const said = (id, content) => ({ type: 'assistant', message: { id, content: [content], usage } });
  const events = [
    ...calls.flatMap(([name, input, failed], id) => [
      said(`m${id}`, { type: 'tool_use', id: `c${id}`, name, input }),
      {
        type: 'user',
        message: {
          content: [
            { type: 'tool_result', tool_use_id: `c${id}`, content: 'rm -rf /', is_error: failed },
          ],
        },
      },
    ]),
    said('last', { type: 'text', text: answer }),
    { type: 'result', subtype: 'success', result: answer, total_cost_usd: 0.5, usage },
  ];
  return `cat <<'END'\n${events.map((event) => JSON.stringify(event)).join('\n')}\nEND`;
}

export const AS_CLAUDE = { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' };

/** A line of shell that prints a quota refusal. */
export const refusal = (more) =>
  printJson({ type: 'replay.quota', message: 'Plan is spent', ...more });

/** A sweep's settings for a script that prints the output of this agent. Any answer passes. */
export const reading = (stream, more) => ({
  agent: { kind: 'command', argv: ['sh', './agent.sh'], stream },
  defaults: { graders: [{ kind: 'answer', regex: '.' }] },
  ...more,
});

/** A script with which only arm b passes, at $0.50 a run. */
export const B_WINS = `${usage(0.5)}; [ $REPLAY_ARM = b ] && echo done || echo no`;
/** A sweep's settings for two arms on 30 tasks. */
export const CONTEST = { arms: { a: {}, b: {} }, tasks: tasks(30), concurrency: 3 };
