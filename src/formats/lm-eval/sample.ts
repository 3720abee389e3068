/** One line of a samples file: a document, the model's responses, and its metrics under one filter. */
import * as z from 'zod/mini';
import { maybeText } from '../../../ledgers/events/fields.js';
import { fields, list, text } from '../../../projections/agents/fields.js';
import { unique } from '../../../projections/base/collections.js';

export const sampleSchema = z.looseObject({
  doc_id: z.union([z.int(), z.string()]),
  resps: z.optional(z.array(z.unknown())),
  filtered_resps: z.array(z.unknown()),
  /** Early versions write neither `filter` nor `metrics`. */
  filter: maybeText,
  metrics: z.nullish(z.array(z.string())),
  doc_hash: maybeText,
});

export type Sample = z.infer<typeof sampleSchema>;

const NOT_A_METRIC = /^(doc_id|doc|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash)$/;

/** The harness writes NumPy's booleans and 32-bit floats as strings. */
function numberIn(value: unknown): number | null {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  if (value === 'True' || value === 'False') return Number(value === 'True');
  return typeof value === 'string' && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(value)
    ? Number(value)
    : null;
}

/** The metrics that give this sample a number. Others, such as BLEU, hold what a total is made from. */
export function metricsOf(sample: Sample): Map<string, number> {
  const names = sample.metrics ?? Object.keys(sample).filter((key) => !NOT_A_METRIC.test(key));
  return new Map(
    names.flatMap((name) => {
      const value = numberIn(sample[name]);
      return value === null ? [] : [[name, value] as const];
    }),
  );
}

/** Lists of arguments are written as lists, or as objects with the keys `arg_0`, `arg_1` and so on. */
const valuesOf = (value: unknown) =>
  Array.isArray(value) ? list(value) : Object.values(fields(value));

/** The context of each request to the model, and for multiple choice the choice that follows it. */
function requestsOf(sample: Sample) {
  return valuesOf(sample.arguments)
    .map(valuesOf)
    .map(([context, choice]) => ({ context: text(context), choice: text(choice) }));
}

export function promptOf(sample: Sample): string | null {
  return requestsOf(sample)[0]?.context ?? null;
}

/** A response to a likelihood request is `[logLikelihood, isGreedy]`, perhaps both as strings. */
function logLikelihoodOf(response: unknown): number | null {
  const [value, isGreedy] = list(response);
  return /^(true|false)$/i.test(String(isGreedy)) ? Number(value) : null;
}

/** The likeliest choice, by the same measure as `metric` uses. */
function chosenOption(sample: Sample, likelihoods: number[], metric: string): string | null {
  const all = requestsOf(sample);
  // For mutual information, each choice is asked a second time, without a context.
  const requests = all.filter(({ context }) => context !== null);
  if (requests.length < 2) return null;
  // The harness puts a space before each choice, and does not count it in the choice's length.
  const choices = requests.map(({ choice }) => (choice ?? '').replace(/^ /, ''));
  const measures = choices.map((choice, index) => {
    const likelihood = likelihoods[index] ?? NaN;
    if (metric === 'acc_norm') return likelihood / Array.from(choice).length;
    if (metric === 'acc_bytes') return likelihood / Buffer.byteLength(choice);
    if (metric !== 'acc_mutual_info') return likelihood;
    return likelihood - (likelihoods[requests.length + index] ?? NaN);
  });
  const best = measures.indexOf(Math.max(...measures));
  // In tasks such as WinoGrande, the contexts differ and the continuation is the same.
  return (unique(choices).length > 1 ? choices[best] : requests[best]?.context) ?? null;
}

/** What the model wrote, before any filter, or the option that it chose. */
export function answerOf(sample: Sample, metric: string): string | null {
  const likelihoods = sample.filtered_resps.flatMap((each) => logLikelihoodOf(each) ?? []);
  if (likelihoods.length > 0) return chosenOption(sample, likelihoods, metric);
  const [request] = sample.resps ?? sample.filtered_resps;
  const [response] = [request].flat();
  // A perplexity task has a likelihood here, and its request has no settings for generating.
  return valuesOf(valuesOf(sample.arguments)[0]).length === 1 && Number(response) < 0
    ? null
    : text(response);
}
