import { SaxesParser } from 'saxes';
import { expect, it } from 'vitest';
import { EVENTFUL } from '../../../support/eventful.js';
import { ledgerOf } from '../../../support/formats.js';
import { planned } from '../../../support/results.js';

/** Throws at XML that is not well formed. */
async function elements(box, options) {
  const [parser, found] = [new SaxesParser(), []];
  parser.on('opentag', ({ name, attributes }) =>
    found.push({ tag: name, ...attributes, text: '' }),
  );
  parser.on('text', (text) => text.trim() && (found.at(-1).text += text));
  parser.write(await box.exported('junit', options)).close();
  return (tag) => found.filter((each) => each.tag === tag);
}

it('counts cells as the report does, and skips those without a verdict', async () => {
  const box = await ledgerOf([...EVENTFUL, planned(['t3'], ['old'], 1)]);
  const all = await elements(box);
  expect(all('testsuites')).toMatchObject([{ tests: '9', failures: '3', errors: '0' }]);
  expect(all('testsuite')).toMatchObject([
    { name: 'old', tests: '5', failures: '2', skipped: '2' },
    { name: 'new', tests: '4', failures: '1', skipped: '1', time: '75.000' },
  ]);
  expect(all('skipped').map(({ message }) => message)).toEqual([
    'no verdict: the grader crashed',
    'not finished',
    'timeout',
  ]);
  expect(all('system-out')).toMatchObject([{ text: 'done' }]);
  const narrowed = await elements(box, { scoring: 'original', where: ['easy'] });
  expect(narrowed('testsuites')).toMatchObject([{ tests: '4', failures: '0' }]);
});

it('is well formed whatever was printed', async () => {
  const [fine, unwritable] = ['<a href="x">&amp; ]]> \t\r\n😀', '\0\x1b\ud800\uffff'];
  const text = fine + unwritable;
  const checks = [{ name: 'c', pass: false, reason: text }];
  const all = await elements(
    await ledgerOf([
      { id: 1, task: text, arm: text, pass: false, answer: text, checks },
      { id: 2, task: 'z', arm: text, pass: false, answer: `x${'😀'.repeat(1e5)}` },
      { id: 3, task: 'zz', arm: text, status: 'error', reason: text },
    ]),
  );
  const written = `${fine}\\u0000\\u001b\\ud800\\uffff`;
  expect(all('testsuite')[0].name).toBe(written);
  expect(all('failure')[0]).toMatchObject({ message: `c: ${written}`, text: `c: ${written}` });
  expect(all('system-out')).toMatchObject([{ text: written }, { text: `x${'😀'.repeat(4999)}…` }]);
});
