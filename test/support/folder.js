import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { checkedEntries } from './chain.js';

/** An empty folder that is removed after the current test. Names are relative to it. */
export function tempFolder() {
  const cwd = mkdtempSync(join(tmpdir(), 'replay-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const path = (name) => join(cwd, name);
  const read = (name) => readFileSync(path(name), 'utf8');
  return {
    cwd,
    path,
    read,
    exists: (name) => existsSync(path(name)),
    write(name, content) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content);
      return path(name);
    },
    /** The entries of l.jsonl, after checking every link. */
    entries: () => checkedEntries(read('l.jsonl')),
  };
}
