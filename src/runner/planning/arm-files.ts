/**
 * What an arm lays over each task's workspace: a placebo's stand-ins, then its `files`, then its
 * `skills`.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import type { Driver } from '../../agents/driver.js';
import { driverOf } from '../../agents/index.js';
import { declaredArm, type Arm, type BroughtServer, type DeclaredArm } from '../../config/arms.js';
import type { LocalFiles } from '../../config/local-files.js';
import {
  combineOverlays,
  filesRecipe,
  loadOverlay,
  type FilesRecipe,
} from '../../config/overlay.js';
import { placeboItems } from '../../config/placebo.js';
import type { SweepFile } from '../../config/read.js';
import { loadSkills, SKILL_FILE, skillsAmong, textOf, type Skill } from '../../config/skills.js';
import { asBytes } from '../../system/files/byte-paths.js';
import { applyLayers, fileOf, type Tree } from '../../workspace/item.js';

export interface ArmFiles {
  overlay: FilesRecipe | null;
  /** The skills that the arm brings, in any of its files or plugins. */
  skills: Skill[];
  broughtServers: BroughtServer[];
  /** Fields of the arm's identity. */
  digests: Record<'files' | 'skills' | 'placeboFiles', string | undefined>;
}

/**
 * The driver that knows where an arm's agent looks for rules and skills. A command that prints
 * another agent's stream is taken to start that agent.
 */
export function workspaceReaderOf({ agent }: DeclaredArm): Driver {
  return driverOf(agent.kind === 'command' ? (agent.stream ?? agent.kind) : agent.kind);
}

/** The MCP servers that an arm's agent starts from the files in `tree`, and from `plugins`. */
export function serversIn(arm: DeclaredArm, tree: Tree, plugins: readonly string[] = []) {
  const read = (path: string) => {
    const item = tree.get(path);
    return item?.kind === 'file' ? textOf(item) : null;
  };
  return workspaceReaderOf(arm).serversIn?.(read, plugins) ?? [];
}

async function loadDeclared(local: LocalFiles, arm: DeclaredArm, skillFolder: string) {
  return {
    files: arm.files?.size ? await loadOverlay(local, arm.at('files'), arm.files) : null,
    skills: arm.skills?.length
      ? await loadSkills(local, arm.at('skills'), arm.skills, skillFolder)
      : null,
  };
}

async function loadPlaceboFiles(local: LocalFiles, { declared, instructions }: Arm, into: string) {
  const { file } = local;
  const { name, placeboFor, at } = declared;
  if (placeboFor === undefined || file.placebosWithoutFiles?.includes(name)) return null;
  const { files, skills } = await loadDeclared(local, declaredArm(file, placeboFor), into);
  const target = await combineOverlays(files, skills);
  const items = async () => placeboItems((await target?.items()) ?? []);
  const found = await items();
  if (instructions === null && !found.some(({ kind }) => kind === 'file')) {
    throw file.problem(
      at('placeboFor'),
      'names an arm that has no instructions to match, no skills and no text files',
      'Among files, a placebo stands in for Markdown and plain text, such as CLAUDE.md.',
    );
  }
  return found.length > 0 ? filesRecipe(`the files of arm ${placeboFor}`, items) : null;
}

/** A plugin that is a folder keeps its skills in `skills`. They are no part of the workspace. */
function skillsOfPlugin(plugin: string): Skill[] {
  const folder = join(plugin, 'skills');
  const paths = (existsSync(`${folder}/.`) ? readdirSync(folder).sort() : [])
    .map((name) => join(folder, name, SKILL_FILE))
    .filter((path) => existsSync(path));
  return skillsAmong(paths.map((path) => fileOf(asBytes(path), readFileSync(path))));
}

export async function loadArmFiles(local: LocalFiles, arm: Arm): Promise<ArmFiles> {
  const [skillFolder] = workspaceReaderOf(arm.declared).skillFolders;
  const placebo = await loadPlaceboFiles(local, arm, skillFolder);
  const { files, skills } = await loadDeclared(local, arm.declared, skillFolder);
  const overlay = await combineOverlays(placebo, files, skills);
  const laid = applyLayers([(await overlay?.items()) ?? []]);
  return {
    overlay,
    skills: [...skillsAmong(laid.values()), ...arm.plugins.flatMap(skillsOfPlugin)],
    broughtServers: serversIn(arm.declared, laid, arm.plugins),
    digests: { files: files?.digest, skills: skills?.digest, placeboFiles: placebo?.digest },
  };
}

/**
 * Earlier versions gave a placebo only its stand-in for instructions. Returns the placebo arms that
 * have runs of that kind, and so must go on without files. The ledger is read only if needed.
 */
export async function findPlacebosWithoutFiles(
  { config: { arms } }: SweepFile,
  loadState: () => Promise<SchedulerState>,
): Promise<string[]> {
  const possible = [...arms].flatMap(([name, { placeboFor = '' }]) => {
    const { instructions, files, skills } = arms.get(placeboFor) ?? {};
    return instructions?.length && files?.size && !skills ? name : [];
  });
  if (possible.length === 0) return [];
  const { identities, sweep } = await loadState();
  return possible.filter((name) => {
    const identity = identities.arms.get(name);
    const hasRuns = sweep.cells.values().some(({ arm, run }) => arm === name && run);
    return hasRuns && identity !== undefined && identity.placeboFiles === undefined;
  });
}
