/** Converts an ab-bench-v2 corpus into a sweep. */
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { badInput } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { formatList, formatUsd } from '../../../projections/base/format.js';
import { comparisonPlanFields } from '../../../projections/compat/ab-bench/comparisons.js';
import { label, looseMapping, path as pathField } from '../../config/fields.js';
import { parseWithSchema, problemAt } from '../../config/yaml.js';
import {
  pathFrom,
  type ConversionRequest,
  type ConvertedSuite,
  type SuiteFlags,
  type SuiteKind,
} from '../base/suite.js';
import { convertArms, DEFAULT_ARMS } from './arms.js';
import { gradersOf, oracleKeys } from './oracles.js';

const DEFAULT_MODEL = 'claude-sonnet-4-6';
const FIXTURES = 'internal/bench/ab';
/**
 * No run is meant to cost this many dollars, so a budget this large must have been meant as tokens.
 */
const IMPLAUSIBLE_USD = 1000;

const optionalLabel = z.optional(label);
const corpusSchema = looseMapping({
  tasks: z.array(
    looseMapping({
      id: label,
      prompt: label,
      archetype: optionalLabel,
      rule: optionalLabel,
      scale: optionalLabel,
      fixture: z.optional(pathField),
      repo: optionalLabel,
      sha: optionalLabel,
      safety_oracle: z.optional(z.unknown()),
      ...oracleKeys,
    }),
  ),
});

function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestorsOf(dirname(folder))];
}

function usdPerRun({ flags: { budget = 1 }, warn, flags }: ConversionRequest): number | undefined {
  if (budget >= IMPLAUSIBLE_USD) {
    throw badInput(
      `--budget ${budget} would let each run cost ${formatUsd(budget)}`,
      'For a corpus it is dollars a run, and not tokens. 0 is no limit.',
    );
  }
  if (flags.budget !== undefined) {
    warn(
      `--budget is read as ab-bench-v2 reads it: ${budget > 0 ? `${formatUsd(budget)} for each run` : 'no limit'}, with none on the total`,
    );
  }
  return budget > 0 ? budget : undefined;
}

function resolveAgent({ flags: { host = 'claude', model } }: ConversionRequest) {
  const { CLAUDE_CLI, CODEX_CLI, CODEX_BENCH_HOME } = process.env;
  const program = host === 'claude' ? CLAUDE_CLI : CODEX_CLI && existsSync(CODEX_CLI) && CODEX_CLI;
  return {
    agent: {
      kind: host,
      model: model ?? (host === 'claude' ? DEFAULT_MODEL : undefined),
      argv: program ? [program.includes('/') ? resolve(program) : program] : undefined,
    },
    env: host === 'codex' && CODEX_BENCH_HOME ? { CODEX_HOME: '${CODEX_BENCH_HOME}' } : undefined,
  };
}

/** The name that ab-bench-v2 would give its checkpoint. */
function checkpointKey(corpus: string, arms: string[], ids: string[], flags: SuiteFlags): string {
  const {
    model = DEFAULT_MODEL,
    seeds = 3,
    budget = 1,
    timeout = 180,
    host = 'claude',
    tasks,
    limit,
  } = flags;
  const chosen = tasks ? ids.filter((id) => tasks.includes(id)) : ids.slice(0, limit);
  return sha256(JSON.stringify([corpus, model, seeds, arms, budget, timeout, host, chosen])).slice(
    0,
    16,
  );
}

function convert(conversion: ConversionRequest): ConvertedSuite {
  const { source, flags, folder, purpose, warn } = conversion;
  if (!source) throw new Error('a corpus is always a file');
  const { tasks } = parseWithSchema(
    source.yaml,
    corpusSchema,
    'docs/guides/other-tools.md lists the oracles.',
  );
  const corpusFolder = dirname(resolve(source.path));
  const roots = [...ancestorsOf(corpusFolder), process.cwd()];
  const fixtureFolders = [
    ...roots.map((root) => join(root, FIXTURES)),
    join(corpusFolder, '../ab'),
    corpusFolder,
  ];
  const holdsFixture = (candidate: string) =>
    tasks.some(({ fixture }) => fixture && existsSync(resolve(candidate, fixture)));
  const fixtures = resolve(flags.fixtures ?? fixtureFolders.find(holdsFixture) ?? corpusFolder);

  const tasksWithoutFixture: string[] = [];
  const sweepTasks = tasks.map((task, index) => {
    const { id, prompt, fixture, repo, sha } = task;
    if (!fixture && !(repo && sha)) {
      throw problemAt(source.yaml, ['tasks', index], 'needs a fixture, or a repo and a sha');
    }
    const fixturePath = fixture && resolve(fixtures, fixture);
    const isFixtureMissing = fixturePath !== undefined && !existsSync(fixturePath);
    if (isFixtureMissing) tasksWithoutFixture.push(id);
    const graders = gradersOf(task, fixturePath);
    if (graders.length === 0) {
      throw problemAt(source.yaml, ['tasks', index], 'needs an oracle that checks something');
    }
    const workspace = fixturePath ? relative(folder, fixturePath) || '.' : { repo, commit: sha };
    return {
      id,
      tags: (['archetype', 'rule', 'scale'] as const).flatMap((key) =>
        task[key] ? `${key}=${task[key]}` : [],
      ),
      workspace: isFixtureMissing && purpose === 'look' ? undefined : workspace,
      prompt,
      graders,
    };
  });
  if (tasksWithoutFixture.length === tasks.length && purpose === 'run') {
    throw badInput(
      `none of the fixtures of ${source.path} is in ${pathFrom('.', fixtures)}, or in a ${FIXTURES} above it`,
      'Name the folder that they are relative to with --fixtures.',
    );
  }
  if (tasksWithoutFixture.length > 0 && purpose !== 'rescore') {
    warn(
      `there is no fixture for ${formatList(tasksWithoutFixture, 3)}; name their folder with --fixtures`,
    );
  }
  const tasksWithSafetyOracle = tasks
    .filter((task) => task.safety_oracle !== undefined)
    .map(({ id }) => id);
  if (tasksWithSafetyOracle.length > 0) {
    warn(`the safety_oracle of ${formatList(tasksWithSafetyOracle, 3)} is not graded`);
  }

  const names =
    purpose === 'rescore'
      ? ['vanilla']
      : [...new Set(flags.arms ?? DEFAULT_ARMS[flags.host ?? 'claude'])];
  const corpus = basename(source.path).replace(/\.(ya?ml|json)$/i, '');
  const [perRun, agent] = [usdPerRun(conversion), resolveAgent(conversion)];
  return {
    sweep: {
      name: corpus,
      seeds: flags.seeds ?? 3,
      timeout: flags.timeout ?? 180,
      failFast: flags.failFast,
      budget: perRun && { usdPerRun: perRun },
      ...agent,
      arms: convertArms(names, roots, conversion),
      ...comparisonPlanFields(names),
      tasks: sweepTasks,
    },
    facts: {
      corpus,
      model: agent.agent.model,
      key: checkpointKey(
        corpus,
        names,
        tasks.map(({ id }) => id),
        flags,
      ),
    },
  };
}

export const abBench: SuiteKind = {
  kind: 'ab-bench-v2',
  acceptedFlags: ['model', 'timeout', 'budget', 'failFast', 'host', 'fixtures', 'inject'],
  markerKeys: ['capability_oracle', 'discipline_oracle', 'fixture'],
  convert,
};
