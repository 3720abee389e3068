import { expect, it } from 'vitest';
import { shortNames } from '../../../src/ui/text/short-names.js';
import { seeded } from '../../support/random.js';

const labelsOf = (names, maxLength) => names.map(shortNames(names, maxLength));

it.each([
  [7, { 'g1-careful': 'g1-car…', 'g2-careful': 'g2-car…' }],
  [8, { 'g1-careful': 'g1-care…', 'g2-careful': 'g2-care…', 'g1-boldest': 'g1-bold…' }],
  [10, { 'g1-careful': 'g1-careful', short: 'short' }],
  [12, { 'company-agent-fast': 'company…fast', 'company-agent-slow': 'company…slow' }],
  [9, { 'claude-opus-with-rules': '…opus-wi…', 'claude-haiku-with-rules': '…haiku-w…' }],
  [
    10,
    {
      'gpt-5-with-memory-low': 'gpt-5-…low',
      'gpt-5-with-memory-high': 'gpt-5…high',
      'gpt-4-with-memory-low': 'gpt-4-…low',
    },
  ],
  [12, { 'a-long-shared-name': 'a-long-…name', 'a-long-shared-name-v2': 'a-long-sh…v2' }],
  [
    14,
    {
      '20251124_mini-v1.16.0_claude-opus-4-5': '…claude-opus-…',
      '20250807_mini-v1.7.0_gpt-5': '20250807…gpt-5',
    },
  ],
  [14, { 'django__django-11099': 'django__…11099', 'django__django-11133': 'django__…11133' }],
  [4, { '🙂🙂🙂🙂a🙂🙂': '…a🙂🙂', '🙂🙂🙂🙂b🙂🙂': '…b🙂🙂' }],
  [20, { 'a\u001b[2J': 'a\\u001b[2J' }],
])('keeps what tells names apart, in %i characters: %j', (maxLength, expected) => {
  expect(labelsOf(Object.keys(expected), maxLength)).toEqual(Object.values(expected));
});

it('gives different names different labels that fit, however alike they are', () => {
  const random = seeded(1);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const randomName = () =>
    Array.from({ length: pick([1, 4, 8]) }, () => pick(['aaaa', 'a', 'b', '-', '10'])).join('');
  for (let round = 0; round < 100; round++) {
    const names = [...new Set(Array.from({ length: 12 }, randomName))];
    const maxLength = pick([5, 7, 9, 16]);
    const labels = labelsOf(names, maxLength);
    expect(new Set(labels).size, labels.join(' ')).toBe(names.length);
    expect(labels.filter(({ length }) => length > maxLength)).toEqual([]);
  }
});
