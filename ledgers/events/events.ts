/**
 * The events of format 1. Existing ledgers must stay readable, so these schemas may only become
 * more permissive: a new field is optional, and a set of values that may grow is a plain string.
 * The schemas validate and never transform, so a fold receives exactly what was hashed, including
 * unknown fields.
 */
import * as z from 'zod/mini';
import { copy, scoredArms } from './copy-fields.js';
import {
  agent,
  checkedTests,
  count,
  identity,
  maybeAmount,
  maybeCount,
  maybeFlag,
  maybeName,
  maybeNames,
  maybeText,
  name,
  positive,
  sha256,
  share,
} from './fields.js';
import { fleet, fleetEventSchemas } from './fleet-events.js';
import { loopEventSchemas } from './loop-events.js';
import { quickCheckOf, type QuickCheck } from './quick-check.js';
import { repair } from './repair-fields.js';
import { graderOutputs, judgement, processFields, receipt, runEnd, source } from './run-fields.js';
import { schemaProblem } from './schema-problem.js';
import { lookRule, stoppingDecision } from './stopping-fields.js';

export const FORMAT = 1;
/** The feature that `ledger.requires` names before a `sweep.amended`. */
export const AMENDMENTS_FEATURE = 'amendments';
/** The feature that `ledger.requires` names before the first entry with `taints`. */
export const TAINTS_FEATURE = 'taints';
/** The feature that `ledger.requires` names before the first plan with `looks`. */
export const LOOKS_FEATURE = 'looks';
/** The feature that `ledger.requires` names in a copy that lacks some tasks or some evidence. */
export const PARTIAL_FEATURE = 'partial-copies';
const FEATURES = [AMENDMENTS_FEATURE, TAINTS_FEATURE, LOOKS_FEATURE, PARTIAL_FEATURE];
/** The kinds of `ledger.repaired` that follow damage. The third kind is `torn-tail`. */
export const [DAMAGE_CUT, SALVAGE] = ['damage', 'salvage'];
export const ORIGINAL_SCORING = 'original';
/**
 * Every reader keeps all planned cells in memory, so a plan with a typo in `seeds` must be refused
 * before it is stored.
 */
export const MAX_PLANNED_CELLS = 2_000_000;

export { STATUSES, type Status } from './run-fields.js';

const pairs = z.array(z.tuple([z.string(), z.string()]));
/** The absolute paths of a command's working folder and ledger, on which its `resume` depends. */
const startedIn = z.optional(z.object({ folder: z.string(), ledger: z.string() }));

/**
 * The files that commands name, for the commands that the ledger has no such record of. An event
 * without this field was written by a version whose digests left these files out.
 */
const digests = z.optional(
  z.object({
    /** `files` has [path, digest], and `digests` has [key, digest] for each command with these files. */
    commands: z.array(z.object({ files: pairs, digests: pairs })),
    outputs: maybeNames,
  }),
);

const plan = z.object({
  name: maybeText,
  /**
   * `graders` is the digest of the task's graders. A task without that digest is run but not
   * graded.
   */
  tasks: z.array(
    z.object({ id: name, tags: maybeNames, prompt: maybeText, identity, graders: maybeName }),
  ),
  arms: z.array(
    z.object({
      name,
      route: maybeText,
      agent: z.optional(agent),
      identity,
      rounds: maybeCount,
      injectedChars: maybeCount,
    }),
  ),
  seeds: positive,
  baseline: z.nullish(name),
  /** Pairs of [arm, baseline]. Null restores the default. */
  comparisons: z.nullish(z.array(z.tuple([name, name]))),
  /** What arms are compared on: `pass` or `score`. Null lets the results decide. */
  outcome: z.nullish(name),
  /**
   * All that the sweep file holds, when flags chose only a part of it. `limit` is set if the part is
   * the file's first tasks. `pilot` is set if it is the first `tasks` in the random order of a
   * sweep `of` so many tasks.
   */
  design: z.optional(
    z.object({
      tasks: z.array(name),
      arms: z.array(name),
      seeds: positive,
      limit: maybeCount,
      pilot: z.optional(z.object({ tasks: positive, of: positive })),
    }),
  ),
  failFast: maybeCount,
  budget: z.optional(z.object({ usd: maybeAmount, usdPerRun: maybeAmount, tokens: maybeAmount })),
  /** Task ids, in the random order drawn before any result. */
  order: maybeNames,
  /** The random seed for the task order, and for the order of the arms within each task. */
  orderSeed: maybeCount,
  /** The rule for stopping early. It also sets the order of the seeds. */
  looks: z.optional(lookRule),
  /** Paths whose changes are not stored. */
  exclude: maybeNames,
  /**
   * Set when the tasks come from another tool's suite. `facts` holds what that tool's own files
   * would record about the suite.
   */
  suite: z.optional(z.object({ kind: name, facts: z.record(z.string(), z.unknown()) })),
  /** Tasks and arms of an earlier plan that were dropped before they had any result. */
  withdrawn: z.optional(z.object({ tasks: z.array(name), arms: z.array(name) })),
  scoredArms,
});

const outputLine = z.object({
  fd: positive,
  n: count,
  json: z.optional(z.unknown()),
  text: z.optional(z.string()),
  base64: z.optional(z.string()),
  blob: z.optional(sha256),
  /** False for a last line that had no line feed. */
  eol: maybeFlag,
});

export const eventSchemas = {
  'ledger.opened': z.object({ format: positive }),
  'ledger.requires': z.object({ feature: name }),
  'ledger.repaired': repair,
  /** This ledger was made from another by `export --to ledger`. */
  'ledger.copied': copy,
  /** The digest of the `bytes` before this entry. `head` is the entry's `prev` when it was written. */
  'ledger.sealed': z.object({
    bytes: count,
    head: sha256,
    output: z.optional(z.array(z.array(count))),
    sha256,
  }),

  'import.started': z.object({
    kind: name,
    name,
    sha256,
    bytes: count,
    /** For a table, all its columns, and those that gave the task, arm and seed. */
    header: z.optional(z.array(z.string())),
    columns: z.optional(z.record(z.string(), z.string())),
    /** Whether the same command wrote the import before this one. */
    continues: maybeFlag,
    scoredArms,
  }),
  'import.finished': z.object({ runs: maybeCount }),
  'import.abandoned': z.object({}),
  /** Facts from an imported file that fit no other event, kept in the source's own terms. */
  'import.kept': z.object({ kind: name, facts: z.record(z.string(), z.unknown()) }),

  /** A later plan extends the earlier ones. */
  'sweep.planned': plan.check(
    z.refine(
      ({ tasks, arms, seeds }) => tasks.length * arms.length * seeds <= MAX_PLANNED_CELLS,
      `plans more than ${MAX_PLANNED_CELLS} cells`,
    ),
  ),
  /** After a stop for a full disk, `freeBytes` is the free space that proved too small. */
  'sweep.stopped': z.object({ reason: name, detail: maybeText, freeBytes: maybeAmount }),
  /** The sweep stopped early, and no more runs start. */
  'sweep.decided': stoppingDecision,
  /** No more runs start in the `retired` arms, while the others go on. Replaces the previous list. */
  'arms.retired': z.extend(stoppingDecision, { retired: z.array(name) }),
  /**
   * A person's corrections, or with `undo` their withdrawal. A `target` is a task, an arm or a run's
   * id. For an entry copied from another ledger, `origin` is the hash of the first such entry.
   */
  'sweep.amended': z.object({
    changes: z.array(
      z.object({ action: z.enum(['exclude-task', 'exclude-arm', 'pass', 'fail']), target: name }),
    ),
    reason: name,
    undo: maybeFlag,
    origin: z.optional(sha256),
  }),
  'task.tagged': z.object({ task: name, tags: z.array(name) }),

  /** One invocation of `replay run`. Reopens every route, and resets every cell's retry count. */
  'runner.started': z.object({
    ...processFields,
    resume: maybeText,
    startedIn,
    concurrency: positive,
    retries: count,
    grading: z.object({ concurrency: positive, retries: count }),
    preflight: maybeFlag,
    wait: maybeFlag,
    adopt: maybeFlag,
    stopWhenDecided: maybeFlag,
    stopForFutility: maybeFlag,
    margin: z.nullish(share),
    /** When true, the guards that have tripped so far no longer stop the runner. */
    acknowledge: maybeFlag,
    fleet: z.optional(fleet),
    digests,
  }),
  /** A command wrote to a path that it names, so the path is no part of any digest. */
  'file.written': z.object({ path: name }),
  /** The digest of a task whose premises hold. `tests` says which tests its runs must pass. */
  'premises.checked': z.object({
    key: name,
    task: maybeName,
    tests: z.optional(z.array(checkedTests)),
  }),
  /**
   * `kind` is `write` for a write outside a workspace, or `fixture` for a change to the fixture
   * whose digest was `key`.
   */
  'guard.tripped': z.object({ kind: name, detail: name, key: maybeName }),
  /** A workspace layer that runs start from. `key` is the digest of the layer's inputs. */
  'workspace.stored': z.object({
    key: name,
    blob: sha256,
    seconds: maybeAmount,
    output: maybeText,
  }),

  'run.started': z.object({
    task: name,
    arm: name,
    seed: count,
    attempt: maybeCount,
    /**
     * Only a run in the default phase, `run`, fills a cell. Other phases, such as a preflight,
     * count only towards spend.
     */
    phase: maybeName,
    /**
     * In the improvement loop, the phase that the run's spend is booked under, such as
     * `search.baseline`.
     */
    stage: maybeName,
    route: maybeText,
    agent: z.optional(agent),
    /** The `mark` (unique id) of the runner that launched the run. */
    runner: maybeName,
    workspace: maybeText,
    /**
     * For a correction round, `follows` is the run being corrected, and `continues` says whether
     * the round starts from that run's workspace.
     */
    follows: maybeName,
    continues: maybeFlag,
    prompt: maybeText,
    /** The fleet worker that executed the run. Absent for a run on the runner's own machine. */
    worker: maybeText,
    source: z.optional(source),
    /** In a copy whose entries have new hashes, the name by which other ledgers know the run. */
    origin: maybeName,
    /** Which of the run's `prompt`, `output`, `answer` and `workspace` a copy has redacted. */
    redacted: maybeNames,
  }),
  'stream.event': outputLine.check(
    z.refine(
      ({ json, text, base64, blob }) =>
        [json, text, base64, blob].filter((form) => form !== undefined).length === 1,
      'needs exactly one of json, text, base64 and blob',
    ),
  ),
  'quota.error': z.object({ message: maybeText, route: maybeText, resetsAt: maybeText }),
  'run.finished': runEnd,
  /** A run's measures, recomputed from its stored output. They apply only to the named scoring. */
  'run.remeasured': z.object({ scoring: name, stream: maybeText, end: runEnd, receipt }),
  'orphan.reconciled': z.object({ reason: maybeText }),
  'route.reopened': z.object({ route: name }),

  'scoring.started': z.object({
    scoring: name,
    /**
     * `from` is the scoring that this scoring follows, and `key` is a digest of all the inputs that
     * determine its verdicts.
     */
    from: maybeName,
    key: maybeName,
    worker: z.optional(z.object(processFields)),
    /** The command that finishes this scoring if it is stopped. */
    resume: maybeText,
    startedIn,
    digests,
  }),
  'scoring.finished': z.object({ scoring: name }),
  verdict: z.object({
    scoring: maybeName,
    /** The digest of the graders that gave the verdict. */
    graders: maybeName,
    /** The scoring that the verdict was copied from, if the run could not be graded again. */
    from: maybeName,
    ...judgement,
    /**
     * The source gave partial scores or counts and no pass, so `pass` only restates the score. A
     * grader's or an appended score of exactly 0 or 1 has no mark, so look for any marked verdict.
     * An import writes false where its source gave a pass beside a partial score.
     */
    scoreOnly: maybeFlag,
    /** For a score that is a count, what it is out of. */
    trials: z.optional(positive),
    axes: z.optional(z.record(z.string(), share)),
    /** In an arm with correction rounds: `again`, or else `passed`, `depth` or `no-progress`. */
    rounds: maybeName,
    graderOutputs,
  }),
  /**
   * The finding of a grader that runs a program. `key` is a digest of the grader and the evidence.
   */
  'grader.finished': z.object({
    key: name,
    scoring: maybeName,
    ...judgement,
    scoreOnly: maybeFlag,
    graderOutputs,
  }),
  /** `permanent` says that the same graders would fail on this run again. */
  'grading.failed': z.object({
    scoring: maybeName,
    reason: name,
    permanent: z.optional(z.boolean()),
    graderOutputs,
  }),

  /**
   * `charge` distinguishes the charges of one run. It defaults to the charge's phase, or else to
   * the agent's own charge.
   */
  'cost.reserved': z.object({
    charge: maybeName,
    phase: maybeName,
    scoring: maybeName,
    usd: maybeAmount,
    tokens: maybeAmount,
  }),
  'cost.receipt': receipt,

  ...loopEventSchemas,
  ...fleetEventSchemas,
};

export type EventType = keyof typeof eventSchemas;
export type EventData<Type extends string> = Type extends EventType
  ? z.infer<(typeof eventSchemas)[Type]>
  : Record<string, unknown>;

/** One ledger line. */
export type Entry<Type extends string = string> = Type extends string
  ? {
      seq: number;
      ts: string;
      type: Type;
      run: string | null;
      data: EventData<Type>;
      prev: string;
      hash: string;
    }
  : never;

/** An event that has not been appended yet, and so has no `seq`, time or hashes. */
export type NewEvent<Type extends string = string> = Type extends string
  ? { type: Type; run: string | null; data: EventData<Type> }
  : never;

/** The event types that open and close an import. */
export const IMPORT_EVENTS: readonly string[] = [
  'import.started',
  'import.finished',
  'import.abandoned',
] satisfies EventType[];

const NEEDS_RUN = new Set<string>([
  'run.started',
  'stream.event',
  'run.finished',
  'orphan.reconciled',
  'verdict',
  'run.remeasured',
  'grader.finished',
  'grading.failed',
  'shot.checked',
  'cell.abandoned',
] satisfies EventType[]);

interface KnownType {
  type: string;
  schema: z.ZodMiniType;
  needsRun: boolean;
  /** Made on first use, since a ledger has few of the types. */
  quickCheck: QuickCheck | null;
}

const KNOWN_TYPES = new Map(
  Object.entries(eventSchemas).map(([type, schema]): [string, KnownType] => [
    type,
    { type, schema, needsRun: NEEDS_RUN.has(type), quickCheck: null },
  ]),
);

export function isEventType(type: string): type is EventType {
  return KNOWN_TYPES.has(type);
}

/**
 * The same text. For a known type it is the program's own string, which V8 compares by address, where
 * it would compare a parsed string letter by letter in every fold.
 */
export function internType(type: string): string {
  return KNOWN_TYPES.get(type)?.type ?? type;
}

export function isType<Event extends NewEvent, Type extends EventType>(
  event: Event,
  type: Type,
): event is Event & NewEvent<Type> {
  return event.type === type;
}

/** The feature that this entry requires and this version lacks, if any. */
export function lackingFeature(entry: NewEvent): string | null {
  return isType(entry, 'ledger.requires') && !FEATURES.includes(entry.data.feature)
    ? entry.data.feature
    : null;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Returns why an event is invalid, or null if it is valid. Unknown event types are accepted. */
export function eventProblem({ type, run, data }: NewEvent): string | null {
  if (!isObject(data)) return 'data must be an object';
  const known = KNOWN_TYPES.get(type);
  if (!known) return null;
  if (run === null && known.needsRun) return `${type} needs a run id`;
  known.quickCheck ??= quickCheckOf(known.schema);
  return known.quickCheck(data) ? null : schemaProblem(known.schema, data, 'data');
}

/** The names of the blobs that an entry refers to. */
export function blobsOf(entry: NewEvent): string[] {
  if (isType(entry, 'stream.event')) return entry.data.blob ? [entry.data.blob] : [];
  if (isType(entry, 'workspace.stored')) return [entry.data.blob];
  if (isType(entry, 'run.finished')) return Object.values(entry.data.evidence ?? {});
  if (
    isType(entry, 'verdict') ||
    isType(entry, 'grader.finished') ||
    isType(entry, 'grading.failed')
  ) {
    return (entry.data.graderOutputs ?? []).flatMap(({ blob }) => blob ?? []);
  }
  if (isType(entry, 'shot.checked')) return Object.values(entry.data.proposal?.blobs ?? {});
  if (isType(entry, 'generation.opened')) return [entry.data.evidence];
  if (isType(entry, 'result.fenced')) {
    const fencedEvent = { ...entry.data, run: entry.run };
    return fencedEvent.type !== entry.type && eventProblem(fencedEvent) === null
      ? blobsOf(fencedEvent)
      : [];
  }
  return isType(entry, 'frontier.seeded') ? [entry.data.diff] : [];
}
