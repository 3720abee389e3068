// Loops of shell scripts, which log each launch outside the ledger. The harness passes the tasks that
// files in skills/ name, and a seat's script is a line of shell.
import { git, sweep, usage } from './sweep.js';

const HARNESS = `
echo "$REPLAY_TASK/$REPLAY_ARM/$REPLAY_SEED" >> "$OUT/$REPLAY_PHASE"
HERE=$(dirname "$0") USD=0.01
[ -f "$OUT/before" ] && . "$OUT/before"
for hook in "$HERE"/skills/*.sh; do [ -f "$hook" ] && . "$hook"; done
echo "{\\"type\\":\\"replay.usage\\",\\"usd\\":$USD}"
for skill in $(grep -lx "$REPLAY_TASK" "$HERE"/skills/*); do
  echo "used $(basename "$skill")" >&2
  echo done
done
echo "end of $REPLAY_TASK"
`;

const SEAT = `
echo "$REPLAY_TASK/$REPLAY_ARM/$REPLAY_SEED" >> "$OUT/$REPLAY_PHASE"
KEPT="$OUT/$REPLAY_TASK.\${REPLAY_ARM#seat:}.$REPLAY_SEED" G=\${REPLAY_TASK#generation-}
cat > "$KEPT.prompt"
claim() { mkdir -p .improve; echo "{\\"description\\":\\"d\\",\\"kind\\":\\"grep\\",\\"pattern\\":\\"$1\\"}" > .improve/activation.json; }
skill() { NAME=$1; shift; printf '%s\\n' "$@" > "skills/$NAME"; claim "^used $NAME"; }
hook() { echo "echo hooked $1 >&2; $2" > "skills/$1.sh"; claim "^hooked $1"; }
ask() {
  echo "{\\"type\\":\\"replay.evaluate\\",\\"id\\":\\"$1\\",\\"task\\":\\"$2\\"}"
  until [ -f "$REPLAY_REPLIES/$1.json" ]; do sleep 0.02; done
  cat "$REPLAY_REPLIES/$1.json" >> "$OUT/replies"
}
eval "$1"
${usage(0.05)}
echo "\${ANSWER:-proposed}"
`;

/** With the default seed, t1 and t2 are public, and t0 and t3 private. */
export const TASKS = ['t0', 't1', 't2', 't3'].map((id) => ({ id, prompt: `Do ${id}.` }));
export const holdout = (count) =>
  Array.from({ length: count }, (_, index) => ({
    id: `h${index}`,
    prompt: `Hold ${index}.`,
    tags: ['holdout'],
  }));
export const seat = (script, more) => ({
  agent: { kind: 'command', argv: ['sh', './seat.sh', script] },
  ...more,
});

/** A loop file. A seat is its settings or its script, and `config` has the top-level keys. */
export function loopText(seats, evolve = {}, config = {}) {
  const written = Object.entries(evolve.seats ?? seats).map(([name, each]) => [
    name,
    typeof each === 'string' ? seat(each) : each,
  ]);
  const file = {
    agent: { kind: 'command', argv: ['sh', '{candidate}/harness.sh'] },
    preflight: false,
    guards: { premises: false },
    concurrency: 2,
    defaults: { graders: [{ kind: 'answer', contains: 'done' }] },
    tasks: TASKS,
    ...config,
    evolve: {
      repo: 'repo',
      space: ['skills/'],
      shots: 1,
      public: 2,
      ...evolve,
      seats: Object.fromEntries(written),
    },
  };
  return JSON.stringify(file, null, 2);
}

export function loop(seats, evolve = {}, config = {}, files = {}) {
  const box = sweep();
  const repo = box.path('repo');
  const all = { 'harness.sh': HARNESS, 'skills/none': '', README: 'A harness.\n', ...files };
  for (const [name, content] of Object.entries(all)) box.write(`repo/${name}`, content);
  box.write('seat.sh', SEAT);
  git(repo, 'init', '-q', '-b', 'main');
  git(repo, 'add', '.');
  git(repo, 'commit', '-qm', 'base');

  function configure(moreEvolve = {}, moreConfig = {}) {
    [evolve, config] = [
      { ...evolve, ...moreEvolve },
      { ...config, ...moreConfig },
    ];
    box.write('loop.json', loopText(seats, evolve, config));
  }
  configure();
  const command = (name, args) => `${name} loop.json --ledger l.jsonl ${args}`;
  const env = (more) => ({ env: { ...box.env, ...more } });
  return {
    ...box,
    repo,
    configure,
    go: (args = '', more = {}) => box.run(command('evolve', args), env(more)),
    finish: (args = '', more = {}) => box.ok(command('evolve', args), env(more)),
    certify: (args = '') => box.run(command('certify', args), env()),
    begin(args = '') {
      const running = box.start(command('evolve', args), env());
      running.child.stdout.resume();
      return running;
    },
    rows: (args) => box.lines('staircase', args),
    verdicts: (args) =>
      Object.fromEntries(
        box.lines('staircase', args).map(({ candidate, verdict }) => [candidate, verdict]),
      ),
    prompt: (generation, name, shot = 0) =>
      box.read(`out/generation-${generation}.${name}.${shot}.prompt`),
    summary: () => box.json('--project round-summary'),
  };
}
