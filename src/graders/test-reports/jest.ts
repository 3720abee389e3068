/** Reads the report of `jest --json`, since Jest writes no other format without a plugin. */
import * as z from 'zod/mini';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { failed, failGroup, hasFailure, joinName, type TestResult } from './results.js';

const reportSchema = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.nullish(z.string()),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.nullish(z.array(z.string())),
        }),
      ),
    }),
  ),
});

export function readJest(text: string): TestResult[] {
  const candidates = [text, ...text.split('\n')].filter((each) => each.includes('"testResults"'));
  const reports = [...new Set(candidates.map((each) => each.trim()))].flatMap(
    (each) => reportSchema.safeParse(eventsIn({ text: each })[0]).data ?? [],
  );
  if (reports.length === 0) return [failed('the report', 'its JSON is cut short or malformed')];
  return reports
    .flatMap(({ testResults }) => testResults)
    .flatMap((file) => {
      const members = file.assertionResults.map((test): TestResult => {
        const name = joinName(file.name, ...test.ancestorTitles, test.title);
        return test.status === 'failed'
          ? failed(name, (test.failureMessages ?? []).join('\n'))
          : { name, status: test.status === 'passed' ? 'passed' : 'skipped' };
      });
      return file.status === 'failed' && !hasFailure(members)
        ? failGroup(file.name, file.message ?? '', members)
        : members;
    });
}
