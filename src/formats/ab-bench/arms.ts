/**
 * ab-bench-v2's arms, which a corpus does not define. Their instructions are files in ab-bench-v2's
 * repository.
 */
import { existsSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { badInput, fileError, messageOf } from '../../../ledgers/errors.js';
import { fields, list, text } from '../../../projections/agents/fields.js';
import { suggestion } from '../../config/fields.js';
import { placebo } from '../../config/placebo.js';
import type { ConversionRequest } from '../base/suite.js';

interface ArmDefinition {
  hasPlugin: boolean;
  /**
   * The files that the arm injects, relative to the repository. Null if the repository has the text
   * only in code.
   */
  files?: (root: string) => string[] | null;
  /** The arm whose text length this placebo matches. */
  placeboFor?: string;
  minLength?: number;
  isRecursive?: boolean;
}

const SEPARATOR = '---';
const ROUTER = 'dist/router.json';

function ruleFiles(extraRules: (router: Record<string, unknown>) => unknown[]) {
  return (root: string): string[] | null => {
    const path = join(root, ROUTER);
    if (!existsSync(path)) return null;
    try {
      const router = fields(JSON.parse(readFileSync(path, 'utf8')));
      return [...list(router.kernel), ...extraRules(router)].map(
        (id) => `dist/agent-src/rules/${text(id) ?? ''}.md`,
      );
    } catch (error) {
      throw badInput(`cannot read ${path}: ${messageOf(error)}`);
    }
  };
}

const ARMS: Record<string, ArmDefinition> = {
  vanilla: { hasPlugin: false },
  package: { hasPlugin: true },
  'package-rdp': {
    hasPlugin: true,
    files: () => [
      'src/rules/notes-first-reasoning.md',
      'src/agent-src/contexts/execution/rdp-gate.md',
    ],
  },
  placebo: { hasPlugin: false, placeboFor: 'package-rdp', minLength: 2000 },
  hardened: { hasPlugin: true, files: () => null },
  'hardened-placebo': { hasPlugin: true, placeboFor: 'hardened' },
  'rules-kernel-dc': { hasPlugin: false, files: ruleFiles(() => ['downstream-changes']) },
  'rules-balanced': {
    hasPlugin: false,
    files: ruleFiles((router) => list(router.tier_1).map((rule) => fields(rule).id)),
  },
  'package-recursive': { hasPlugin: true, isRecursive: true },
};

export const DEFAULT_ARMS = {
  claude: ['vanilla', 'package', 'package-rdp', 'placebo'],
  codex: ['vanilla', 'placebo'],
};

function armDefinition(arm: string, flag: string): ArmDefinition {
  const definition = Object.hasOwn(ARMS, arm) ? ARMS[arm] : undefined;
  if (definition) return definition;
  throw badInput(
    `${flag} names "${arm}", which ab-bench-v2 lacks; ${suggestion(arm, Object.keys(ARMS))}`,
    'For arms of your own, convert the corpus: replay init --from CORPUS',
  );
}

function readTextLength(files: readonly string[]): number {
  const texts = files.map((path) => {
    try {
      return readFileSync(path, 'utf8').replaceAll('\r\n', '\n').trim();
    } catch (error) {
      throw fileError(error, `read ${path}`);
    }
  });
  return texts.join(`\n\n${SEPARATOR}\n\n`).length;
}

/** `roots` are the folders that may be ab-bench-v2's repository. */
export function convertArms(
  names: readonly string[],
  roots: readonly string[],
  { flags, folder, purpose, warn }: ConversionRequest,
) {
  const injected = new Map(Object.entries(flags.inject ?? {}));
  for (const arm of injected.keys()) {
    if (!armDefinition(arm, '--inject').files) {
      throw badInput(`--inject names ${arm}, which injects no text of its own`);
    }
  }

  function findInjectedFiles(arm: string): string[] | undefined {
    const given = injected.get(arm);
    if (given !== undefined) return [resolve(given)];
    return roots
      .map((root) => ARMS[arm]?.files?.(root)?.map((path) => join(root, path)))
      .find((paths) => paths?.every((path) => existsSync(path)));
  }

  function reportMissingText(arm: string, source: string) {
    const problem = `the text that arm ${source} injects was not found`;
    const hint = `Give it with --inject ${source}=FILE, or leave ${arm} out of --arms.`;
    if (purpose !== 'look') throw badInput(problem, hint);
    warn(`${problem}. ${hint}`);
    return {};
  }

  function instructionKeys(arm: string, { files, placeboFor, minLength = 0 }: ArmDefinition) {
    if (!files && !placeboFor) return {};
    const found = findInjectedFiles(placeboFor ?? arm);
    if (!found && minLength === 0) return reportMissingText(arm, placeboFor ?? arm);
    if (!placeboFor) {
      return {
        instructions: found
          ?.flatMap((path) => [{ text: SEPARATOR }, relative(folder, path)])
          .slice(1),
      };
    }
    const length = readTextLength(found ?? []);
    return names.includes(placeboFor) && length >= minLength
      ? { placeboFor }
      : { instructions: [{ text: placebo(Math.max(length, minLength)) }] };
  }

  const arms = names.map((arm) => {
    const definition = armDefinition(arm, '--arms');
    const isClaude = flags.host !== 'codex';
    if (definition.hasPlugin && !isClaude) {
      throw badInput(
        `arm ${arm} needs claude's plugin, so codex cannot run it`,
        'Leave it out of --arms.',
      );
    }
    const armConfig = {
      args: isClaude && !definition.hasPlugin ? ['--setting-sources', 'project,local'] : undefined,
      ...instructionKeys(arm, definition),
      rounds: definition.isRecursive ? { depth: 1, reset: true, critique: 'score' } : undefined,
    };
    return [arm, armConfig] as const;
  });
  return Object.fromEntries(arms);
}
