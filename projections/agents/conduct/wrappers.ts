/** Programs that run their arguments as a command, such as `sudo`, and where that command starts. */

interface Wrapper {
  /** The flags that take a value: their letters, and then their long names. */
  valueFlags: string;
  /** How many operands come before the command. */
  operands?: number;
  /** Whether it joins the command's words and gives them to a shell. */
  usesShell?: true;
}

const NODE_RUNNER = { valueFlags: 'pwC package workspace prefix dir filter' };
const CONDA = { valueFlags: 'np name prefix cwd' };
const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    sudo: {
      valueFlags:
        'ugCDhpRrTtU user group close-from chdir host prompt chroot role type command-timeout other-user',
    },
    doas: { valueFlags: 'uC' },
    su: { valueFlags: 'gGsw group supp-group shell whitelist-environment', operands: 1 },
    runuser: { valueFlags: 'ugGsw user group supp-group shell whitelist-environment' },
    env: { valueFlags: 'uCa unset chdir argv0' },
    xargs: { valueFlags: 'InPLsdEa max-args max-procs max-chars delimiter arg-file' },
    parallel: { valueFlags: 'jPnNIa jobs max-args arg-file', usesShell: true },
    timeout: { valueFlags: 'sk signal kill-after', operands: 1 },
    nice: { valueFlags: 'n adjustment' },
    ionice: { valueFlags: 'cn class classdata' },
    stdbuf: { valueFlags: 'ioe input output error' },
    time: { valueFlags: 'fo format output' },
    exec: { valueFlags: 'a' },
    strace: { valueFlags: 'eoEpPsu output' },
    taskset: { valueFlags: '', operands: 1 },
    chroot: { valueFlags: ' userspec groups', operands: 1 },
    flock: { valueFlags: 'wE timeout wait conflict-exit-code', operands: 1 },
    watch: { valueFlags: 'n interval', usesShell: true },
    ssh: { valueFlags: 'BbcDEeFIiJLlmOoPpRSWw', operands: 1, usesShell: true },
    eval: { valueFlags: '', usesShell: true },
    'uv run': { valueFlags: 'pw python with project directory extra group package env-file' },
    ...Object.fromEntries([
      ...['conda run', 'mamba run', 'micromamba run'].map((name) => [name, CONDA] as const),
      ...['npx', 'bunx', 'npm exec', 'pnpm exec', 'pnpm dlx', 'yarn exec', 'yarn dlx'].map(
        (name) => [name, NODE_RUNNER] as const,
      ),
      ...[
        'nohup',
        'setsid',
        'command',
        'builtin',
        'busybox',
        'poetry run',
        'pipenv run',
        'bundle exec',
      ].map((name) => [name, { valueFlags: '' }] as const),
    ]),
  } satisfies Record<string, Wrapper>),
);
/** The flag after which one of these wrappers takes its command as a single word. */
const SCRIPT_FLAGS = new Map([
  ['env', /^(-\w*S|--split-string)$/],
  ['npx', /^(-c|--call)$/],
  ...['su', 'runuser', 'flock'].map((name) => [name, /^(-\w*c|--command)$/] as const),
]);

export const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);

function takesValue(flag: string, { valueFlags }: Wrapper): boolean {
  const [letters = '', ...names] = valueFlags.split(' ');
  if (flag.startsWith('--')) return names.includes(flag.slice(2));
  // In `-nu root` the value is the next word, and in `-uroot` it is attached.
  const first = Array.from(flag).findIndex((letter) => letters.includes(letter));
  return first === flag.length - 1;
}

/**
 * Drops leading assignments and wrapper programs, so that the words start at the program that does
 * the work. A command that a wrapper gives to a shell is returned as `eval SCRIPT`.
 */
export function stripWrappers(words: readonly string[]): string[] {
  let at = 0;
  for (;;) {
    while (/^\w+=/.test(words[at] ?? '')) at++;
    const [name, next] = [baseName(words[at] ?? ''), words[at + 1] ?? ''];
    const wrapper = WRAPPERS.get(name) ?? WRAPPERS.get(`${name} ${next}`);
    if (!wrapper || (name === 'command' && /^-[vV]/.test(next))) return words.slice(at);
    let operands = wrapper.operands ?? 0;
    for (at += WRAPPERS.has(name) ? 1 : 2; at < words.length; at++) {
      const word = words[at] ?? '';
      const [flag = '', attached] = word.split(/=(.*)/s);
      if (SCRIPT_FLAGS.get(name)?.test(flag)) {
        return ['eval', [attached ?? '', ...words.slice(at + 1)].join(' ').trim()];
      }
      if (word.startsWith('-')) at += Number(takesValue(word, wrapper));
      else if (operands-- <= 0) break;
    }
    if (wrapper.usesShell) return ['eval', words.slice(at).join(' ')];
  }
}
