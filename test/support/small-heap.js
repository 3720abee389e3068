export const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };

/** JSON that is nested deeper than any limit. */
export const DEEP = `${'['.repeat(10_000)}${']'.repeat(10_000)}`;

/** Every way to read l.jsonl, and the output of its first cell. */
export const READERS = [
  'l.jsonl',
  'l.jsonl --project rollout',
  'l.jsonl --format html',
  'verify l.jsonl',
  'audit l.jsonl',
  'show l.jsonl t0/a/0',
  'export l.jsonl --to atif --out atif',
  'export l.jsonl --to harness-kit --out kit',
  'export l.jsonl --to junit --out -',
  'import l.jsonl --into copy.jsonl',
];

export const SLOW = { timeout: 600_000 };

/** A line of shell that prints the event `times` times, with @ as a number and ~ as 50 KB. */
export function flood(event, times) {
  const program = `const line = ${JSON.stringify(JSON.stringify(event))}.replace('~', 'x'.repeat(5e4));
    for (let n = 0; n < ${times}; n++) {
      if (!process.stdout.write(line.replaceAll('@', n) + '\\n')) {
        await new Promise((drained) => process.stdout.once('drain', drained));
      }
    }`;
  return `node --input-type=module <<'END'\n${program}\nEND`;
}
