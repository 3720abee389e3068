/**
 * Evaluates a grep predicate in its own process, so that a pattern that never finishes can be
 * killed.
 */
import { readdirSync, readFileSync, statSync } from 'node:fs';

const MAX_FILE_BYTES = 256 * 2 ** 20;
const MAX_HITS = 10;
const MAX_LINE = 200;

const [pattern = '', ...pathFilters] = JSON.parse(process.argv[2] ?? '[]') as string[];
const regex = new RegExp(pattern);

/**
 * Files that a run wrote are its solution, and do not show that the candidate's change ran. So
 * outside `ws/.loops/` they are searched only if the predicate names them.
 */
function isSearched(path: string): boolean {
  if (pathFilters.length > 0) return pathFilters.some((part) => path.includes(part));
  return !path.startsWith('ws/') || path.startsWith('ws/.loops/');
}

let hits = 0;
for (const path of readdirSync('.', { recursive: true, encoding: 'utf8' })
  .filter(isSearched)
  .sort()) {
  const stats = statSync(path);
  if (!stats.isFile()) continue;
  if (stats.size > MAX_FILE_BYTES) console.error(`${path} is too large to search`);
  const lines = stats.size > MAX_FILE_BYTES ? [] : readFileSync(path, 'utf8').split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  for (const [index, line] of lines.entries()) {
    if (hits === MAX_HITS || !regex.test(line)) continue;
    hits++;
    console.log(`${path}:${index + 1}: ${line.slice(0, MAX_LINE)}`);
  }
}
process.exitCode = hits > 0 ? 0 : 1;
