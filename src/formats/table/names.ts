/** The usual names of columns. Case, spaces and punctuation make no difference. */

const TIME_NAMES =
  'wall walltime wallclock time duration elapsed elapsedtime latency runtime totaltime';
/** Seconds in each unit that a time column's name may end in. */
const TIME_UNITS: [pattern: RegExp, seconds: number][] = [
  [/(ms|millis|milliseconds)$/, 0.001],
  [/^(us|micros)$/, 1e-6],
  [/^(ns|nanos)$/, 1e-9],
  [/(min|mins|minutes)$/, 60],
  [/(h|hours)$/, 3600],
];
const UNIT_SUFFIXES = [
  '',
  ...'s sec secs seconds ms millis milliseconds min mins minutes h hours'.split(' '),
];

/** For each field, groups of column names, from the most specific to the vaguest. */
const NAMES = {
  task: [
    'task taskid taskname instanceid instance iid problemid problem questionid sampleid caseid testid exampleid itemid docid',
    'id testcase testname case test item example question name',
  ],
  arm: [
    'arm armname armid variant condition treatment',
    'model modelname modelid modelnameorpath agent agentname system config configuration',
  ],
  seed: [
    'seed trial trialid trialindex rep repeat repetition replicate epoch',
    'attempt run runindex iteration sampleindex',
  ],
  pass: [
    'pass passed resolved isresolved correct iscorrect success solved passfail',
    'outcome result verdict ok',
  ],
  score: ['score reward', 'accuracy acc grade'],
  /** What the outcome is counted out of. Its usual names are in counts.ts, since they depend on the outcome. */
  trials: [],
  status: ['status runstatus'],
  reason: [
    'reason error errormessage errormsg errortype errorcode exceptiontype failuremode failurereason exception',
  ],
  usd: ['usd cost costusd usdcost totalcost totalcostusd instancecost spend spendusd dollars'],
  tokens: ['tokens totaltokens tokenstotal tokencount ntokens numtokens tokensused'],
  input: ['inputtokens tokensinput tokensin prompttokens totalinputtokens'],
  output: ['outputtokens tokensoutput tokensout completiontokens totaloutputtokens'],
  cacheRead: ['cacheread cachereadtokens cachereadinputtokens tokenscacheread'],
  cacheWrite: ['cachewrite cachewritetokens cachecreationinputtokens tokenscachewrite'],
  /** Cache reads that `input` includes. */
  cached: ['cachedtokens cachedinputtokens'],
  reasoning: ['reasoningtokens tokensreasoning'],
  wallSeconds: [
    `seconds ${TIME_NAMES.split(' ')
      .flatMap((name) => UNIT_SUFFIXES.map((unit) => name + unit))
      .join(' ')}`,
  ],
  toolCalls: ['toolcalls numtoolcalls'],
  answer: ['answer finalanswer'],
  tags: ['tags tag category difficulty split repo repository language domain suite subset'],
};

export type Field = keyof typeof NAMES;
export const FIELDS = Object.keys(NAMES) as Field[];

const MEANING_BY_NAME = new Map(
  FIELDS.flatMap((field) =>
    NAMES[field].flatMap((names: string, rank) =>
      names.split(' ').map((name) => [name, { field, rank }] as const),
    ),
  ),
);

export function normaliseName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/**
 * The field that a column's name suggests. A lower rank is more certain. A nested name such as
 * `usage.cost` may match by its last part.
 */
export function meaningOf(name: string): { field: Field; rank: number } | undefined {
  // A column such as "Cost (€)" is not in dollars. Node 20 reads Windows-1252's € as U+0080.
  if (/[€\x80£¥₹]/.test(name)) return undefined;
  const fullMatch = MEANING_BY_NAME.get(normaliseName(name));
  if (fullMatch || !name.includes('.')) return fullMatch;
  const last = MEANING_BY_NAME.get(normaliseName(name.slice(name.lastIndexOf('.') + 1)));
  const isVagueIdentity = last && last.rank > 0 && ['task', 'seed'].includes(last.field);
  // A judge's model and cost are not the run's.
  const belongsToJudge =
    /judge|grader|scorer|evaluator/i.test(name) &&
    !['pass', 'score', 'reason'].includes(last?.field ?? '');
  return last && !isVagueIdentity && !belongsToJudge
    ? { field: last.field, rank: last.rank + 2 }
    : undefined;
}

export function fieldForName(name: string): Field | undefined {
  return meaningOf(name)?.field;
}

export function secondsPerUnit(name: string): number {
  const key = normaliseName(name);
  // An unknown name may end in a unit's letters by chance, as "length" and "items" do, so the unit
  // must be its whole last word.
  const lastWord =
    /(?:[^a-zA-Z]|[a-z](?=[A-Z]))([a-zA-Z][a-z]*)[^a-zA-Z]*$/
      .exec(` ${name}`)?.[1]
      ?.toLowerCase() ?? '';
  const unit = TIME_UNITS.find(([pattern]) =>
    MEANING_BY_NAME.has(key) ? pattern.test(key) : pattern.exec(lastWord)?.index === 0,
  );
  return unit?.[1] ?? 1;
}

/**
 * The fields that describe a run's result, as opposed to those that identify the run or tag its
 * task.
 */
export const MEASURES = FIELDS.filter(
  (field) => !['task', 'arm', 'seed', 'trials', 'tags'].includes(field),
);

export function isOutcomeName(name: string): boolean {
  return ['pass', 'score'].includes(fieldForName(name) ?? '');
}
