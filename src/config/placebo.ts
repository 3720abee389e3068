/**
 * Neutral filler text for placebo arms. It asks for nothing, and does not hint at care, haste or
 * checking.
 */
const SENTENCES = [
  'The river leaves the hills at a bend where willows grow.',
  'In spring the meadows on both banks are green, and by August they have turned yellow.',
  'A stone bridge with three arches carries the road to the market town.',
  'Herons stand in the shallows below the mill.',
  'Further down, the valley widens and the fields give way to orchards.',
  'The water is brown after rain and clear in a dry month.',
  'At the coast there are dunes, a harbour and a row of white houses.',
];

export function placebo(length: number): string {
  const passage = `${SENTENCES.join(' ')}\n\n`;
  const text = passage.repeat(Math.ceil(length / passage.length)).slice(0, length);
  // Trailing whitespace becomes dots, because an agent that trims its instructions would shorten
  // the text.
  return text.replace(/\s+$/, (space) => '.'.repeat(space.length));
}
