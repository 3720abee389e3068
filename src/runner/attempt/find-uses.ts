/** Lists the skills and MCP servers that a run had, each with whether the run used it. */
import { uniqBy } from 'es-toolkit';
import type { EventData } from '../../../ledgers/events/events.js';
import type { ParsedOutput } from '../../../projections/agents/agent.js';
import { RunUses } from '../../../projections/agents/conduct/uses.js';
import { isInSkillFolder, skillsAmong } from '../../config/skills.js';
import type { Tree } from '../../workspace/item.js';
import { workspaceReaderOf } from '../planning/arm-files.js';
import type { ReadyArm } from '../planning/experiment.js';

/** `start` is the workspace as the run found it. */
export function findUses(
  arm: ReadyArm,
  prompt: string,
  start: Tree,
  { transcript, toolCalls }: ParsedOutput,
): EventData<'run.finished'>['uses'] {
  const folders = workspaceReaderOf(arm.declared).skillFolders.filter((path) => start.has(path));
  const inWorkspace = skillsAmong(
    folders.length > 0
      ? [...start.values()].filter(({ path }) => isInSkillFolder(path, folders))
      : [],
  );
  const skills = uniqBy([...arm.skills, ...inWorkspace], ({ name }) => name);
  const servers = [...arm.mcp.keys()];
  if (skills.length + servers.length === 0) return undefined;

  const uses = toolCalls === null ? null : new RunUses(transcript, arm.stream);
  return [
    ...skills.map((skill) => ({
      kind: 'skill',
      name: skill.name,
      use: uses?.isLoadedBy(prompt, skill.name, skill.folder)
        ? 'used'
        : (uses?.skill(skill.name, skill.folder) ?? 'unknown'),
      ...(!arm.skills.includes(skill) && { ofTask: true }),
    })),
    ...servers.map((name) => ({
      kind: 'mcp',
      name,
      use: uses?.server(name, servers) ?? 'unknown',
    })),
  ];
}
