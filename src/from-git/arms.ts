/** The arms `without` and `with` today's rules files and skills. */
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join, posix, relative } from 'node:path';
import { AGENTS } from '../../projections/agents/index.js';
import { unique } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import type { Driver } from '../agents/driver.js';
import { driverOf } from '../agents/index.js';
import { SKILL_FILE } from '../config/skills.js';
import { asText } from '../system/files/byte-paths.js';
import { checkOut } from '../workspace/git.js';
import { git } from '../workspace/repository.js';
import type { RunnerContext } from '../runner/context/context.js';
import { badInput } from '../../ledgers/errors.js';
import { isBelow } from './project.js';
import { foldersAbove, LINK_MODE, Snapshot, type Repository } from './repository.js';
import { writeFileAt, type FileMap, type Layout } from './task.js';

/** The agents whose rules files are known. */
export const DRIVERS = AGENTS.map(({ name }) => driverOf(name)).filter(
  ({ rulesFiles }) => rulesFiles.length > 0,
);
const RULES = unique(DRIVERS.flatMap(({ rulesFiles }) => rulesFiles.map(({ path }) => path)));
const SKILL_FOLDERS = unique(DRIVERS.flatMap(({ skillFolders }) => skillFolders));
/** Installed packages, test data, and the copies that an earlier `init` made. */
const NOT_OWN =
  /(^|\/)(node_modules|vendor|site-packages|testdata|fixtures|[^/]+-files\/(rules|skills))\//;
/**
 * A rules file may also import the README, a manifest or code. Those stay as each commit has them,
 * since today's could give a fix away.
 */
const IMPORTED_RULES =
  /(^|\/)(?!README|CHANGE|HISTORY|NEWS|CONTRIBUTING|requirements|CMakeLists)[^/]+\.(md|mdc|markdown|txt)$/i;

/** A skill's larger files are data, which no agent reads whole. */
const MAX_TEXT_BYTES = 200_000;

export interface Arms {
  arms: Record<'without' | 'with', { files?: FileMap; skills?: string[] }>;
  /** The rules files and skills that `with` has. */
  treatment: string[];
  /** All that they say. */
  treatmentText: string;
  warnings: string[];
}

const endsIn = (path: string, end: string) => `/${path}`.endsWith(`/${end}`);
const isRulesFile = (path: string, rules = RULES) =>
  rules.some((each) => (each.endsWith('/') ? `/${path}`.includes(`/${each}`) : endsIn(path, each)));
const skillFolderOf = (path: string) =>
  [path, ...foldersAbove(path)].find((folder) =>
    SKILL_FOLDERS.some((each) => endsIn(folder, each)),
  );

/** A commit's files, or the checkout's. */
interface Files {
  /** Null if there is no such file. `link` is the path that a link leads to. */
  read: (path: string) => Promise<{ text: string; link?: string } | null>;
}

function importsOf(path: string, text: string): string[] {
  const prose = text.replace(/```.*?```|`[^`\n]*`/gs, '');
  return [...prose.matchAll(/(?<=^|[\s(])@(\S*[\w])/g)].map(([, name = '']) =>
    /^[~/]/.test(name) ? name : posix.join(posix.dirname(path), name),
  );
}

/** The rules files among `paths`, and those that they import or link to. */
async function findRules(paths: readonly string[], { read }: Files) {
  const queue = new Set(paths.filter((path) => isRulesFile(path) && !NOT_OWN.test(path)));
  const [found, outside]: [string[], string[]] = [[], []];
  for (const path of queue) {
    const file = await read(path);
    if (!file) continue;
    found.push(path);
    const imports = importsOf(path, file.text);
    const isOutside = (each: string) => /^(~|\/|\.\.\/)/.test(each);
    outside.push(...imports.filter((each) => isOutside(each) && IMPORTED_RULES.test(each)));
    for (const each of [...imports, file.link ?? '']) {
      if (IMPORTED_RULES.test(each) && !isOutside(each)) queue.add(each);
    }
  }
  return { found, outside };
}

/** The rules files and skill folders that a commit has, and any copy of the sweep's own files. */
async function pathsToRemove(commit: Snapshot, ownFolder: string): Promise<string[]> {
  const { found } = await findRules(commit.paths, {
    async read(path) {
      if (!commit.has(path)) return null;
      const text = await commit.text(path);
      const isLink = commit.modeOf(path) === LINK_MODE;
      return isLink ? { text: '', link: posix.join(posix.dirname(path), text) } : { text };
    },
  });
  const own = commit.paths.filter((path) => !NOT_OWN.test(path));
  return [
    ...found,
    ...own.flatMap((path) => skillFolderOf(path) ?? []),
    // A folder of rules may itself be a link.
    ...own.filter((path) => isRulesFile(`${path}/`)),
    ...(commit.paths.some((path) => isBelow(path, ownFolder)) ? [ownFolder] : []),
  ];
}

const isFile = (path: string) => existsSync(path) && statSync(path).isFile();
const namesIn = (folder: string, recursive = false) =>
  existsSync(`${folder}/.`) ? readdirSync(folder, { recursive, encoding: 'utf8' }).sort() : [];

const textsIn = (folder: string) =>
  namesIn(folder, true)
    .map((name) => join(folder, name))
    .filter((path) => isFile(path) && statSync(path).size <= MAX_TEXT_BYTES)
    .map((path) => readFileSync(path, 'utf8'));

/** Copies today's rules and skills out of the checkout at `top`. */
async function copyToday(top: string, { subfolder }: Repository, layout: Layout) {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  // People often have git ignore their rules, so the usual places are looked at as well.
  const usual = [subfolder, ...foldersAbove(subfolder)].flatMap((folder) =>
    [...RULES, ...SKILL_FOLDERS]
      .map((name) => posix.join(folder, name))
      .flatMap((path) =>
        path.endsWith('/') ? namesIn(join(top, path), true).map((name) => path + name) : path,
      ),
  );
  const paths = unique([...usual, ...(await git(top, listing)).map(asText)]);
  const { found, outside } = await findRules(paths, {
    read(path) {
      const absolute = join(top, path);
      if (!isFile(absolute)) return Promise.resolve(null);
      const link = relative(realpathSync(top), realpathSync(absolute));
      return Promise.resolve({ text: readFileSync(absolute, 'utf8'), link });
    },
  });
  const files: Record<string, string> = {};
  for (const path of found) {
    files[path] = `${layout.files}/rules/${path}`;
    writeFileAt(join(layout.folder, files[path]), readFileSync(join(top, path)));
  }
  const skills = new Map<string, string>();
  const skillFolders = paths
    .filter((path) => !NOT_OWN.test(path))
    .flatMap((path) => skillFolderOf(path) ?? []);
  for (const folder of unique(skillFolders)) {
    for (const name of namesIn(join(top, folder))) {
      if (skills.has(name) || !isFile(join(top, folder, name, SKILL_FILE))) continue;
      const copy = `${layout.files}/skills/${name}`;
      // A link that leads nowhere cannot be copied.
      const filter = (path: string) => existsSync(path) && !/\/(\.git|node_modules)$/.test(path);
      const options = { recursive: true, dereference: true, filter };
      cpSync(realpathSync(join(top, folder, name)), join(layout.folder, copy), options);
      skills.set(name, copy);
    }
  }
  return { files, skills, outside };
}

/** A bare repository has no checkout, so today's files are those of its newest commit. */
function withCheckout<Result>(
  { supervisor, capture }: RunnerContext,
  { folder, isBare }: Repository,
  work: (top: string) => Promise<Result>,
): Promise<Result> {
  if (!isBare) return work(folder);
  return supervisor.withJobDirectory(async ({ workspace }) => {
    const [sha = ''] = await git(folder, ['rev-parse', 'HEAD']);
    const problem = await checkOut({ repo: folder, sha, depth: 1 }, workspace, capture);
    if (problem !== null) throw badInput(`cannot read the rules files of ${folder}: ${problem}`);
    return work(workspace);
  });
}

/** If the agent reads none of the rules at the top, it gets the first under the name that it reads. */
function bridgeRules(files: Record<string, string>, { kind, rulesFiles }: Driver) {
  const read = rulesFiles.map(({ path }) => path);
  const atTop = Object.keys(files).filter((path) => RULES.includes(path));
  const [[first], [name]] = [atTop, read];
  if (first === undefined || name === undefined || atTop.some((path) => isRulesFile(path, read))) {
    return null;
  }
  return {
    files: { [name]: files[first] ?? null },
    warning: `${kind} does not read ${first}, so the arm "with" also has its text as ${name}`,
  };
}

/** `starts` are the commits that the tasks start from. */
export async function makeArms(
  context: RunnerContext,
  repository: Repository,
  layout: Layout,
  driver: Driver,
  starts: readonly string[],
): Promise<Arms> {
  const copies = ['rules', 'skills'].map((name) => join(layout.folder, layout.files, name));
  for (const folder of copies) rmSync(folder, { recursive: true, force: true });
  const today = await withCheckout(context, repository, (top) =>
    copyToday(top, repository, layout),
  );
  const ownFolder = relative(repository.folder, join(layout.folder, layout.files));
  const old = new Set<string>();
  for (const start of starts) {
    const commit = await Snapshot.load(repository, start);
    for (const path of await pathsToRemove(commit, ownFolder)) old.add(path);
    // An old commit may have a file that only today's rules import.
    for (const path of Object.keys(today.files)) if (commit.has(path)) old.add(path);
  }
  const removed = Object.fromEntries([...old].sort().map((path) => [path, null]));
  const bridge = bridgeRules(today.files, driver);
  const treatment = [
    ...Object.keys(today.files),
    ...[...today.skills.keys()].map((name) => `the skill ${name}`),
  ];
  const armOf = (files: FileMap, skills: string[] = []) => ({
    ...(Object.keys(files).length > 0 && { files }),
    ...(skills.length > 0 && { skills }),
  });
  const warnings = [
    bridge?.warning,
    today.outside.length > 0 &&
      `the rules import ${formatList(today.outside, 3)}, which no arm gets, since that is outside the repository`,
    treatment.length === 0 &&
      'the repository has no CLAUDE.md, AGENTS.md or skills, so the arms "without" and "with" are the same. Before you run the sweep, give "with" what you want to try: files, skills, mcp or another model',
  ].filter((warning) => typeof warning === 'string');
  return {
    arms: {
      without: armOf(removed),
      with: armOf({ ...removed, ...today.files, ...bridge?.files }, [...today.skills.values()]),
    },
    treatment,
    treatmentText: copies.flatMap(textsIn).join('\n'),
    warnings,
  };
}
