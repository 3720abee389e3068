/** What an arm lays over each task's workspace: its `files`, and then its `skills`. */
import type { Driver } from '../../agents/driver.js';
import { driverOf } from '../../agents/index.js';
import type { DeclaredArm } from '../../config/arms.js';
import type { LocalFiles } from '../../config/local-files.js';
import { combineOverlays, loadOverlay, type FilesRecipe } from '../../config/overlay.js';
import { loadSkills } from '../../config/skills.js';

export interface ArmFiles {
  overlay: FilesRecipe | null;
  /** Fields of the arm's identity. */
  digests: Record<string, string | undefined>;
}

/**
 * The driver that knows where an arm's agent looks for rules and skills. A command that prints
 * another agent's stream is taken to start that agent.
 */
export function workspaceReaderOf({ agent }: DeclaredArm): Driver {
  return driverOf(agent.stream ?? agent.kind);
}

export async function loadArmFiles(local: LocalFiles, arm: DeclaredArm): Promise<ArmFiles> {
  const [skillFolder] = workspaceReaderOf(arm).skillFolders;
  const files = arm.files?.size ? await loadOverlay(local, arm.at('files'), arm.files) : null;
  const skills = arm.skills?.length
    ? await loadSkills(local, arm.at('skills'), arm.skills, skillFolder)
    : null;
  return {
    overlay: await combineOverlays(files, skills),
    digests: { files: files?.digest, skills: skills?.digest },
  };
}
