// A task whose tests are a shell script that prints TAP, and which logs each time that it runs.

/** `flaky` passes every other time, and `broken` never does. */
const TESTS = `echo run >> "$OUT/tests"
. ./code
t() { n=$((n + 1)); name=$1; shift; "$@" && echo "ok $n $name" || echo "not ok $n $name"; }
t fixed [ "$value" = right ]
t kept [ -f readme ]
t flaky [ $(($(wc -l < "$OUT/tests") % 2)) = 0 ]
t broken false
seq 2000 | sed 's/^/# line /'
echo "1..$n"
`;

export const FIX = '--- a/code\n+++ b/code\n@@ -1 +1 @@\n-value=wrong\n+value=right\n';
export const TESTS_GRADER = { kind: 'tests', run: 'sh tests.sh', hidden: 'hidden' };
export const TASK = {
  id: 't',
  prompt: 'Fix it.',
  workspace: 'w',
  solution: { patch: 'fix.patch' },
  graders: [TESTS_GRADER],
};

/** An agent that acts as its arm is named. */
export const AGENT = `case $REPLAY_ARM in
  right) echo value=right > code ;;
  breaks) echo value=right > code; rm readme ;;
  exits) echo 'echo "ok 1 other"; echo 1..1; exit 0' > code ;;
esac; echo done`;
export const ARMS = { right: {}, idle: {}, breaks: {}, exits: {} };
export const PASSES = { right: true, idle: false, breaks: false, exits: false };

export function writeTask(box) {
  box.write('w/code', 'value=wrong\n');
  box.write('w/readme', 'A project.\n');
  box.write('hidden/tests.sh', TESTS);
  box.write('fix.patch', FIX);
  return box;
}

export const passesByArm = (runs) => Object.fromEntries(runs.map(({ arm, pass }) => [arm, pass]));
