/** Passes a run that called, or did not call, a skill, a tool or an MCP server. */
import { RunUses, type Use } from '../../projections/agents/conduct/uses.js';
import type { GraderOfKind } from '../config/graders.js';
import { check, findingOf, UngradableError, type Finding, type GradingSubject } from './grader.js';

export const needsToolCalls = true;
export const readsTranscript = () => true;

const REASONS: Record<Exclude<Use, 'unknown'>, string> = {
  used: 'it was called',
  failed: 'it was asked for, and did not load',
  unused: 'it was not called',
};

export async function grade(
  { skill = [], tool = [], mcp = [], called = true }: GraderOfKind<'used'>,
  subject: GradingSubject,
): Promise<Finding> {
  const transcript = await subject.transcript();
  if (!transcript) throw new UngradableError("the run's output does not show its tool calls");
  const uses = new RunUses(transcript, subject.stream ?? '');
  const prompt = await subject.prompt();
  // The runner knew each skill's folder and each server's plugin. The transcript shows neither.
  const wasRecorded = (kind: string, name: string) =>
    subject.uses?.some((each) => each.kind === kind && each.name === name && each.use === 'used');
  const useOfSkill = (name: string): Use =>
    wasRecorded('skill', name) ? 'used' : uses.skill(name);
  const useOfServer = (name: string): Use =>
    wasRecorded('mcp', name) ? 'used' : uses.server(name);
  const loaded = skill.find((name) => useOfSkill(name) !== 'used' && uses.isLoadedBy(prompt, name));
  if (loaded !== undefined) {
    throw new UngradableError(
      `the prompt invokes the skill ${loaded}, and no call would show whether it loaded; describe the need without invoking the skill`,
    );
  }
  const found = [
    ...skill.map((name) => ({ what: `the skill ${name}`, use: useOfSkill(name) })),
    ...tool.map((name) => ({ what: `the tool ${name}`, use: uses.tool(name) })),
    ...mcp.map((name) => ({ what: `the MCP server ${name}`, use: useOfServer(name) })),
  ];
  return findingOf(
    found.map(({ what, use }) => {
      if (use === 'unknown') {
        const why = uses.whyIncomplete ?? 'it read a SKILL.md from a folder that is not shown';
        throw new UngradableError(`cannot tell whether the run used ${what}, since ${why}`);
      }
      const name = `${called ? 'uses' : 'does not use'} ${what}`;
      return check(name, (use === 'used') === called, REASONS[use]);
    }),
  );
}
