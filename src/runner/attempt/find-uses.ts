/** Lists the skills and MCP servers that a run had, each with whether the run used it. */
import { uniqBy } from 'es-toolkit';
import type { EventData } from '../../../ledgers/events/events.js';
import type { ParsedOutput } from '../../../projections/agents/agent.js';
import { RunUses } from '../../../projections/agents/conduct/uses.js';
import { isInSkillFolder, skillsAmong } from '../../config/skills.js';
import { parentOf, type Tree } from '../../workspace/item.js';
import { realFolder } from '../../workspace/linked-folders.js';
import { serversIn, workspaceReaderOf } from '../planning/arm-files.js';
import type { ReadyArm } from '../planning/experiment.js';

/** A skills folder may be a link, and so may each skill in it. */
function skillsIn(start: Tree, skillFolders: readonly string[]) {
  const folders = skillFolders
    .map((path) => realFolder(start, path))
    .filter((path) => start.has(path));
  if (folders.length === 0) return [];
  const items = [...start.values()];
  const linked = items
    .filter(({ kind, path }) => kind === 'link' && folders.includes(parentOf(path)))
    .map(({ path }) => realFolder(start, path));
  const all = [...folders, ...linked];
  return skillsAmong(items.filter(({ path }) => isInSkillFolder(path, all)));
}

/** `start` is the workspace as the run found it. */
export function findUses(
  arm: ReadyArm,
  prompt: string,
  start: Tree,
  { transcript, toolCalls }: ParsedOutput,
): EventData<'run.finished'>['uses'] {
  const inWorkspace = skillsIn(start, workspaceReaderOf(arm.declared).skillFolders);
  const skills = uniqBy([...arm.skills, ...inWorkspace], ({ name }) => name);
  const ownServers = [
    ...[...arm.mcp.keys()].map((name) => ({ name, nameInTools: name })),
    ...arm.broughtServers,
  ];
  const servers = uniqBy(
    [...ownServers, ...serversIn(arm.declared, start)],
    ({ nameInTools }) => nameInTools,
  );
  const namesInTools = servers.map(({ nameInTools }) => nameInTools);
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
    ...servers.map((server) => ({
      kind: 'mcp',
      name: server.name,
      use: uses?.server(server.nameInTools, namesInTools) ?? 'unknown',
      ...(!ownServers.includes(server) && { ofTask: true }),
    })),
  ];
}
