/** An arm's `skills`: folders that each hold a SKILL.md, as in the Agent Skills format. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { asBytes, asText } from '../system/files/byte-paths.js';
import { textFile } from '../system/input/input-file.js';
import { fileOf, type FileItem, type Item } from '../workspace/item.js';
import { sourceItems } from '../workspace/source-items.js';
import type { LocalFiles } from './local-files.js';
import { filesRecipe, type FilesRecipe } from './overlay.js';
import type { At } from './read.js';

export const SKILL_FILE = 'SKILL.md';
export const FRONT_MATTER = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;
const FOLDER_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u;
const MAX_NAME_LENGTH = 200;

/** The file's text, with LF line endings and no byte order mark. */
export function textOf(item: FileItem): string {
  return textFile(item.path, item.path, Buffer.concat([...item.read()])).text;
}

/**
 * The first line of a value in a SKILL.md's front matter, or null. The agents accept front matter
 * that is not valid YAML, such as a description with ": " in it, so no YAML parser is used.
 */
export function frontMatterValue(skillText: string, key: string): string | null {
  const frontMatter = FRONT_MATTER.exec(skillText)?.[1] ?? '';
  const value = new RegExp(`^["']?${key}["']?:(?:[ \\t]*\\n(?=[ \\t]))?(.*)`, 'm').exec(
    frontMatter,
  );
  return value?.[1]?.replace(/\s#.*|["']/g, '').trim() || null;
}

export interface Skill {
  /** The name in its SKILL.md, or else its folder's. */
  name: string;
  folder: string;
  /** The path and the text of its SKILL.md. */
  path: string;
  text: string;
}

export function skillsAmong(items: Iterable<Item>): Skill[] {
  return [...items].flatMap((item) => {
    if (item.kind !== 'file' || !item.path.endsWith(`/${SKILL_FILE}`)) return [];
    const [path, text] = [asText(item.path), textOf(item)];
    const folder = basename(dirname(path));
    const name = frontMatterValue(text, 'name')?.slice(0, MAX_NAME_LENGTH) ?? folder;
    return path.includes('node_modules/') ? [] : { name, folder, path, text };
  });
}

export function isInSkillFolder(path: string, skillFolders: readonly string[]): boolean {
  return skillFolders.some((folder) => path.startsWith(`${folder}/`));
}

const isSkill = (folder: string) => existsSync(join(folder, SKILL_FILE));

/** The skills that a path stands for: a skill's folder, its SKILL.md, or a folder of skills. */
function findSkillFolders(local: LocalFiles, at: At, written: string): string[] {
  const path = local.absolute(written);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) {
    throw local.file.problem(
      at,
      `there is no folder ${written}`,
      'Paths are relative to the sweep file.',
    );
  }
  if (stats.isFile() && basename(path) === SKILL_FILE) return [dirname(written)];
  if (isSkill(path)) return [written];
  const names = stats.isDirectory() ? readdirSync(path).sort() : [];
  const skills = names.filter((name) => isSkill(join(path, name)));
  if (skills.length > 0) return skills.map((name) => `${written}/${name}`);
  const misspelt = names.find((name) => /^skills?\.md$/i.test(name));
  throw local.file.problem(
    at,
    `${written} is not a folder with a ${SKILL_FILE}, nor a folder of such folders`,
    misspelt
      ? `Rename its ${misspelt} to ${SKILL_FILE}.`
      : `Name the folder that holds the skill's ${SKILL_FILE}. Plain rules go under instructions or files.`,
  );
}

/** Some agents know a skill by its folder and some by its name, so both get this name. */
export function skillNameOf(folder: string, skillText: string): string {
  const name = frontMatterValue(skillText, 'name') ?? '';
  return FOLDER_NAME.test(name) ? name : basename(folder);
}

/** The skill's own evals, which hold the expected answers, so that no agent may get them. */
export function answerPathsOf(folder: string): string[] {
  const evals = join(folder, 'evals');
  const names = statSync(evals, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(evals) : [];
  return [
    join(folder, 'evals.json'),
    ...(names.some((name) => name.endsWith('.json')) ? [evals] : []),
  ];
}

/** The items that put one skill in the workspace's folder `into`. The first names its folder. */
async function skillItems(local: LocalFiles, at: At, written: string, into: string) {
  return local.withFile(at, written, async (folder): Promise<[Item, ...Item[]]> => {
    const [source] = await sourceItems(join(folder, SKILL_FILE), SKILL_FILE);
    const text = source?.kind === 'file' && source.path === SKILL_FILE ? textOf(source) : '';
    if (text.trim() === '') {
      throw local.file.problem(at, `the ${SKILL_FILE} of ${written} is empty or is not a file`);
    }
    const path = `${into}/${skillNameOf(folder, text)}`;
    const evals = answerPathsOf(folder);
    const leftOut = [join(folder, SKILL_FILE), join(folder, '.git'), local.file.folder, ...evals];
    const skip = (each: string) => leftOut.includes(each) || local.isSweepOrLedgerFile(each);
    return [
      // The skill replaces any version of itself that the workspace has.
      { kind: 'gone', path: asBytes(path) },
      ...(await sourceItems(folder, path, skip)),
      // The decoded text is written, because codex skips a SKILL.md that has a byte order mark.
      fileOf(asBytes(`${path}/${SKILL_FILE}`), Buffer.from(text)),
    ];
  });
}

/** The recipe that puts each skill in its own folder under `into`, a path in the workspace. */
export function loadSkills(
  local: LocalFiles,
  at: At,
  paths: readonly string[],
  into: string,
): Promise<FilesRecipe> {
  return filesRecipe(at.join('.'), async () => {
    const skills = new Map<string, Item[]>();
    for (const [index, path] of paths.entries()) {
      for (const folder of findSkillFolders(local, [...at, index], path)) {
        const items = await skillItems(local, [...at, index], folder, into);
        if (skills.has(items[0].path)) {
          throw local.file.problem(
            [...at, index],
            `${folder} has the same name as another of the arm's skills`,
            `Change the name in its ${SKILL_FILE}, or give each version its own arm.`,
          );
        }
        skills.set(items[0].path, items);
      }
    }
    return [...skills.keys()].sort().flatMap((path) => skills.get(path) ?? []);
  });
}
