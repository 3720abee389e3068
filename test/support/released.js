// Runs a `replay` command on the stored ledgers, and digests all that it prints and writes.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The result has `status`, and `stdout` as a Buffer. */
function run(bin, args) {
  const options = { cwd: ROOT, env: {}, encoding: 'buffer', maxBuffer: 1e9 };
  return new Promise((resolve) => {
    execFile(process.execPath, [bin, ...args], options, (error, stdout) =>
      resolve({ status: error?.code ?? 0, stdout }),
    );
  });
}

/** `args` is a string of words, in which OUT stands for a new file or folder. */
export async function digestOutput(bin, args) {
  const folder = mkdtempSync(join(tmpdir(), 'replay-released-'));
  try {
    const words = args.split(' ').map((word) => (word === 'OUT' ? join(folder, 'out') : word));
    const { status, stdout } = await run(bin, words);
    const files = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((file) => file.isFile())
      .map((file) => join(file.parentPath, file.name))
      .sort();
    const bytes = Buffer.concat([
      stdout,
      ...files.flatMap((file) => [Buffer.from(file.slice(folder.length)), readFileSync(file)]),
    ]);
    return `exit ${status}, ${bytes.length} bytes, ${createHash('sha256').update(bytes).digest('hex')}`;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
