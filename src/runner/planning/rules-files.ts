/** Finds the rules files, such as CLAUDE.md, that an arm's agent would not read. */
import { lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { groupBy, unique } from '../../../projections/base/collections.js';
import { formatInteger, formatList, plural } from '../../../projections/base/format.js';
import type { RulesFile } from '../../agents/driver.js';
import { DRIVERS } from '../../agents/index.js';
import { textOf } from '../../config/skills.js';
import { asText } from '../../system/files/byte-paths.js';
import { isRemote, type Commit } from '../../workspace/git.js';
import { applyLayers, type Item } from '../../workspace/item.js';
import { tryGit } from '../../workspace/repository.js';
import { workspaceReaderOf } from './arm-files.js';
import type { ReadyArm, ReadyTask } from './experiment.js';

/** The text of each rules file, by its path in the workspace. A link's text is its target. */
type Rules = Map<string, string>;

const MAX_POINTER_LENGTH = 200;
const OF_OTHER_TOOLS = [
  ...['AGENT.md', 'GEMINI.md', '.github/copilot-instructions.md'],
  ...['.cursorrules', '.cursor/rules/', '.windsurfrules', '.clinerules'],
];
const KNOWN_PATHS = unique([
  ...DRIVERS.flatMap(({ rulesFiles }) => rulesFiles.map(({ path }) => path)),
  ...OF_OTHER_TOOLS,
]);
/** An agent finds rules in subfolders of the project, but not in a folder of settings. */
const SETTINGS_FOLDER = /^\.(agents|claude|codex|gemini|opencode)\//;
const KNOWN_FILES = KNOWN_PATHS.filter((path) => !path.endsWith('/'));

const isAt = (known: string, path: string) =>
  known.endsWith('/') ? path.startsWith(known) : path === known;

/** A rules file may lie in a subfolder, and may have its name in the wrong case. */
function looksLikeRules(path: string): boolean {
  return (
    !/(^|\/)(skills?|node_modules)\//.test(path) &&
    KNOWN_PATHS.some(
      (known) => isAt(known.toLowerCase(), path.toLowerCase()) || path.endsWith(`/${known}`),
    )
  );
}

function rulesOfFolder(folder: string): Rules {
  const read = (path: string) =>
    lstatSync(path).isSymbolicLink() ? readlinkSync(path) : readFileSync(path, 'utf8');
  return new Map(
    KNOWN_FILES.filter((path) =>
      statSync(join(folder, path), { throwIfNoEntry: false })?.isFile(),
    ).map((path) => [path, read(join(folder, path))]),
  );
}

/** By commit. One process looks up all the paths, and each distinct file is then read once. */
async function rulesOfCommits(repo: string, commits: readonly Commit[]) {
  const rules = new Map(
    commits.map(({ sha }): [string, Rules] => [sha, new Map<string, string>()]),
  );
  const wanted = [...rules.keys()].flatMap((sha) =>
    KNOWN_FILES.map((path) => `${sha}:${path} ${sha} ${path}\n`),
  );
  const lines = await tryGit(
    repo,
    ['cat-file', '--batch-check=%(objecttype) %(objectname) %(rest)'],
    {
      input: wanted.join(''),
    },
  );
  const found = lines.map((line) => line.split(' ')).filter(([type]) => type === 'blob');
  for (const [blob = '', places] of groupBy(found, ([, id]) => id)) {
    const text = (await tryGit(repo, ['cat-file', 'blob', blob])).join('\n');
    for (const [, , sha = '', path = ''] of places) rules.get(sha)?.set(path, text);
  }
  return rules;
}

/** By task. Files that only a setup makes, or that lie in a remote repository, are not seen. */
export async function rulesOfWorkspaces(tasks: readonly ReadyTask[]): Promise<Rules[]> {
  const workspaces = tasks.map(({ recipes }) => recipes.workspace);
  const commits = workspaces.flatMap((each) => (each && 'commit' in each ? each.commit : []));
  const byCommit = new Map<string, Rules>();
  for (const [repo, same] of groupBy(commits, ({ repo }) => repo)) {
    for (const entry of isRemote(repo) ? [] : await rulesOfCommits(repo, same)) {
      byCommit.set(...entry);
    }
  }
  return workspaces.map(
    (each): Rules =>
      (each && ('commit' in each ? byCommit.get(each.commit.sha) : rulesOfFolder(each.path))) ??
      new Map<string, string>(),
  );
}

function rulesAmong(items: readonly Item[]): Rules {
  return new Map(
    [...applyLayers([items]).values()].flatMap((item): [string, string][] => {
      const path = asText(item.path);
      if (!looksLikeRules(path)) return [];
      if (item.kind === 'link') return [[path, item.target]];
      return item.kind === 'file' ? [[path, textOf(item)]] : [];
    }),
  );
}

/** Whether one file imports another, or is only a link or a short pointer to it. */
function leadsTo({ text }: { text: string }, { path }: { path: string }): boolean {
  const forms = text.length <= MAX_POINTER_LENGTH ? [basename(path)] : [`@${path}`, `@./${path}`];
  return forms.some((form) => text.includes(form));
}

/** Whether a file holds nothing but a link to another, or an import of it. */
function isAliasOf({ text }: { text: string }, { path }: { path: string }): boolean {
  return text.replace(/^@?(\.\.?\/)*/, '') === path;
}

/** Each file, with whether the agent itself reads it, and the file that displaces it, if any. */
function entriesOf(rules: Rules, readFiles: readonly RulesFile[]) {
  return [...rules].map(([path, text]) => {
    const known = readFiles.find(
      (each) =>
        isAt(each.path, path) || (path.endsWith(`/${each.path}`) && !SETTINGS_FOLDER.test(path)),
    );
    const folder = path.slice(0, path.length - (known?.path.length ?? 0));
    const displacedBy = known?.unless?.find((other) => rules.has(folder + other));
    return { path, text: text.trim(), displacedBy, isRead: known && !displacedBy };
  });
}

/** The files whose words do not reach the agent. */
function findUnread(rules: Rules, readFiles: readonly RulesFile[], mentions: readonly string[]) {
  const entries = entriesOf(rules, readFiles);
  const read = entries.filter(({ isRead }) => isRead);
  return entries.filter(
    (file) =>
      !read.some(
        (each) => each.text === file.text || leadsTo(each, file) || isAliasOf(file, each),
      ) && !mentions.some((words) => words.includes(basename(file.path))),
  );
}

const listPaths = (files: readonly { path: string }[]) =>
  formatList(
    files.map(({ path }) => path),
    5,
  );

/**
 * Deleting rules does not make a baseline if the agent never read the deleted files, or if it falls
 * back on another.
 */
function deletionWarnings(arm: ReadyArm, workspace: Rules, kept: Rules): string[] {
  const { kind, rulesFiles } = workspaceReaderOf(arm.declared);
  const before = entriesOf(workspace, rulesFiles);
  const deleted = before.filter(({ path }) => !kept.has(path));
  const stillRead = entriesOf(kept, rulesFiles).filter(
    (file) => file.isRead && !deleted.some((each) => leadsTo(file, each)),
  );
  const readBefore = before.filter(({ isRead }) => isRead);
  const hasEffect = deleted.some(
    (file) => file.isRead || readBefore.some((each) => leadsTo(each, file)),
  );
  const named = stillRead.filter(
    ({ path }) => !hasEffect || !readBefore.some((each) => each.path === path),
  );
  const [first] = named;
  return first && deleted.length > 0
    ? [
        `arm ${arm.name} deletes ${listPaths(deleted)}, but ${kind} still reads ${listPaths(named)}. To take those rules away too, add ${first.path}: null to its files`,
      ]
    : [];
}

/** A setting may keep the agent from reading the arm's rules, or all of them. */
function limitWarnings(arm: ReadyArm, given: Rules): string[] {
  const driver = workspaceReaderOf(arm.declared);
  const limit = driver.rulesLimit?.(arm);
  if (!limit) return [];
  const cut = entriesOf(given, driver.rulesFiles).filter(
    ({ isRead, text }) => isRead && Buffer.byteLength(text) > limit.bytes,
  );
  const what =
    limit.bytes === 0
      ? 'does not read'
      : `reads only the first ${formatInteger(limit.bytes)} bytes of`;
  return cut.length > 0
    ? [`arm ${arm.name}: ${driver.kind} ${what} ${listPaths(cut)}, because of ${limit.setting}`]
    : [];
}

/** `workspaces` has the rules files of each task's workspace. */
export async function unreadRulesWarnings(arm: ReadyArm, workspaces: readonly Rules[]) {
  const { kind, rulesFiles } = workspaceReaderOf(arm.declared);
  const [usual] = rulesFiles;
  if (!usual) return [];
  const items = (await arm.overlay?.items()) ?? [];
  const given = rulesAmong(items);
  const deleted = items.filter((item) => item.kind === 'gone').map(({ path }) => asText(path));
  const isDeleted = (path: string) => deleted.some((each) => `${path}/`.startsWith(`${each}/`));

  const warnings = workspaces.flatMap((workspace) => {
    const kept = [...workspace].filter(([path]) => !isDeleted(path));
    if (given.size === 0 && kept.length < workspace.size) {
      return deletionWarnings(arm, workspace, new Map(kept));
    }
    const rules = new Map([...kept, ...given]);
    const unread = findUnread(rules, rulesFiles, [...arm.args, arm.instructions ?? '']);
    // A project may keep files for several tools. Its own matter only if the agent is left with
    // none.
    const hasNone = unread.length === rules.size;
    const named = unread.filter(({ path }) => given.has(path) || (given.size === 0 && hasNone));
    return [...groupBy(named, ({ displacedBy }) => displacedBy)].map(([displacedBy, files]) => {
      const whose = given.size === 0 ? "the workspace's " : '';
      const start = `arm ${arm.name}: ${kind} does not read ${whose}${listPaths(files)}`;
      return displacedBy === undefined
        ? `${start}. It reads ${usual.path}, so give the rules that name under files, or list them under instructions`
        : `${start} where there is a ${displacedBy}. Put the rules in ${displacedBy}, or delete that with files: { ${displacedBy}: null }`;
    });
  });
  const counted = [...groupBy(warnings, (warning) => warning)].map(([warning, { length }]) =>
    length < workspaces.length
      ? `${warning} (in ${length} of ${plural(workspaces.length, 'task')})`
      : warning,
  );
  return [...counted, ...limitWarnings(arm, given)];
}
