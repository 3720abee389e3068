/** Warns, before money is spent, of rules and skills that would never reach an arm's agent. */
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { armOfSeat } from '../../../projections/sweep/loop-state.js';
import { SERVERS_FILE } from '../../agents/claude-plugins.js';
import { homePath } from '../../agents/driver.js';
import { DRIVERS } from '../../agents/index.js';
import { frontMatterValue, isInSkillFolder, SKILL_FILE } from '../../config/skills.js';
import { childEnvironment } from '../../system/processes/capture.js';
import { workspaceReaderOf } from './arm-files.js';
import type { Experiment, ReadyArm } from './experiment.js';
import { rulesOfWorkspaces, unreadRulesWarnings } from './rules-files.js';

function skillWarnings({ name: arm, declared, skills }: ReadyArm): string[] {
  const { kind, skillFolders, rulesFiles, requiredSkillKeys = [] } = workspaceReaderOf(declared);
  // Nothing is known of where an arbitrary program looks.
  if (rulesFiles.length === 0) return [];
  const found = skills.filter(({ path }) => isInSkillFolder(path, skillFolders));
  const misplaced = skills.filter(
    ({ path, name }) =>
      DRIVERS.some((driver) => isInSkillFolder(path, ['skills', ...driver.skillFolders])) &&
      !found.some((each) => each.name === name),
  );
  return [
    ...unique(misplaced.map(({ path }) => dirname(dirname(path)))).map(
      (folder) =>
        `arm ${arm}: ${kind} does not look for skills in ${folder}. Name them under skills, which puts them in ${skillFolders[0]}`,
    ),
    ...found.flatMap(({ name, text }) => {
      const missing = requiredSkillKeys.filter((key) => frontMatterValue(text, key) === null);
      return missing.length === 0
        ? []
        : `arm ${arm}: ${kind} will skip the skill ${name} until the front matter of its SKILL.md has a ${missing.join(' and a ')}`;
    }),
  ];
}

/** Each agent has its own file of MCP servers, and people take claude's to be a standard. */
async function unreadServersWarnings({ name, declared, overlay }: ReadyArm): Promise<string[]> {
  const driver = workspaceReaderOf(declared);
  if (driver.rulesFiles.length === 0 || driver.serversIn || declared.mcp?.size) return [];
  const items = (await overlay?.items()) ?? [];
  return items.some(({ kind, path }) => kind === 'file' && path === SERVERS_FILE)
    ? [`arm ${name}: ${driver.kind} does not read ${SERVERS_FILE}. List its servers under mcp`]
    : [];
}

/** A skill that the user has installed is in every arm that keeps the user's HOME. */
function installedSkillWarnings(arm: ReadyArm, arms: readonly ReadyArm[]): string[] {
  if (arm.declared.home === 'throwaway' || arm.local.file.runsOnFleet) return [];
  const env = childEnvironment(arm.env);
  const installed = unique(arms.flatMap(({ skills }) => skills.map(({ name }) => name)))
    .filter((name) => !arm.skills.some((skill) => skill.name === name))
    .flatMap((name) =>
      workspaceReaderOf(arm.declared).skillFolders.map((each) => `${each}/${name}`),
    )
    .filter((path) => existsSync(homePath(env, path, SKILL_FILE)));
  return installed.map(
    (path) =>
      `arm ${arm.name} also has the skill under test, from ~/${path}. Set home: throwaway to keep it out`,
  );
}

/** A misspelt skill is never called, so its grader would give every run the same verdict. */
function unknownSkillWarnings({ tasks, arms, design }: Experiment): string[] {
  const known = unique([...arms.values()].flatMap(({ skills }) => skills.map(({ name }) => name)));
  const unknown = [...tasks.values()]
    .flatMap(({ graders }) => graders.flatMap((each) => (each.kind === 'used' && each.skill) || []))
    .filter((name) => !name.includes('*') && !known.includes(name.replace(/.*:/, '')));
  // With only some of the arms chosen, one of the others may have the skill.
  return known.length === 0 || unknown.length === 0 || (design?.arms.length ?? 0) > arms.size
    ? []
    : [
        `a used grader names ${formatList(unique(unknown))}, but the arms' skills are ${formatList(known)}`,
      ];
}

export async function treatmentWarnings(experiment: Experiment): Promise<string[]> {
  // A loop's seats work on its repository, and not on these tasks.
  const arms = [...experiment.arms.values()].filter(({ name }) => !name.startsWith(armOfSeat('')));
  const readsRules = arms.some(({ declared }) => workspaceReaderOf(declared).rulesFiles.length > 0);
  const workspaces = readsRules ? await rulesOfWorkspaces([...experiment.tasks.values()]) : [];
  const warnings = unknownSkillWarnings(experiment);
  for (const arm of arms) {
    warnings.push(
      ...(await unreadRulesWarnings(arm, workspaces)),
      ...(await unreadServersWarnings(arm)),
      ...skillWarnings(arm),
      ...installedSkillWarnings(arm, arms),
    );
    if (arm.local.file.placebosWithoutFiles?.includes(arm.name)) {
      warnings.push(
        `arm ${arm.name} has runs in which its placebo stood in for instructions alone, and goes on that way. For a placebo of files too, give the arm a new name`,
      );
    }
  }
  return warnings;
}
