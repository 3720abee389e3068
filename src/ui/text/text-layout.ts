/** Measures and wraps text in terminal columns. */

export interface TextLayout {
  widthOf: (text: string) => number;
  wrap: (text: string, width: number) => string[];
}

/** Latin letters and the report's own symbols, each one column wide. */
const ALL_NARROW = /^[\x20-\x7e\xa0-\xac\xae-\u017f≥●─│├┤┼]*$/;

const narrowLayout: TextLayout = {
  widthOf: (text) => text.length,
  wrap: (text, width) =>
    text.length <= width
      ? [text]
      : (text.match(new RegExp(`\\S(.{0,${width - 1}}(?= |$)|.{${width - 1}})`, 'g')) ?? []),
};

/**
 * Loads the Unicode width tables only if `text` needs them, because loading takes a sixth of a
 * small report's time.
 */
export async function loadTextLayout(text: string): Promise<TextLayout> {
  if (ALL_NARROW.test(text)) return narrowLayout;
  const [{ default: widthOf }, { default: wrapAnsi }] = await Promise.all([
    import('string-width'),
    import('wrap-ansi'),
  ]);
  return {
    widthOf: (line) => widthOf(line),
    wrap: (line, width) =>
      widthOf(line) <= width ? [line] : wrapAnsi(line, width, { hard: true }).split('\n'),
  };
}
