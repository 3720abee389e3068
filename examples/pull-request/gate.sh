#!/bin/sh
# Holds a change to rules.md against the main branch. Each version of the rules is paid for once.
#   gate.sh main         measures the main branch, into ledgers/main/
#   gate.sh BASE_COMMIT  measures this checkout, into ledgers/pull-request/, prints a short report,
#                        and exits 4 unless the gates are met
set -eu
cd "$(dirname "$0")"

# Prints why a ledger cannot be resumed for an arm, or nothing if it can.
refusal() {
  message=$(replay run sweep.yaml --arms "$1" --ledger "$2" --dry-run 2>&1) || echo "$message"
}

# Prints `--exclude-task ID` for each task that has results in ledger $2 and is gone from sweep.yaml.
removed_tasks() {
  replay run sweep.yaml --arms "$1" --ledger "$2" --dry-run 2>&1 |
    sed -n 's/.* replay amend [^ ]* \(--exclude-task .*\) --reason WHY$/\1/p'
}

# Runs what is missing of arm $1, in a ledger in folder $2, and sets $ledger to that ledger.
measure() {
  # Of the ledgers with these tasks and rules, take the one that holds the most runs.
  best='' most=0
  for each in "$2/$1"-*.jsonl ledgers/main/"$1"-*.jsonl; do
    [ -e "$each" ] || continue
    runs=$(grep -c '"type":"run.finished"' "$each") || continue
    [ "$runs" -gt "$most" ] || continue
    case $(refusal "$1" "$each") in
      '' | *'replay rescore'*) best=$each most=$runs ;;
    esac
  done

  number=1
  while [ -e "$2/$1-$number.jsonl" ] || [ -e "$2/$1-$number.jsonl.blobs" ]; do
    number=$((number + 1))
  done
  ledger=$2/$1-$number.jsonl
  case $best in
    "$2"/*) ledger=$best ;;
    ?*) replay export "$best" --to ledger --out "$ledger" ;;
  esac
  # Only the graders can have changed, and grading again launches no agent.
  [ -z "$(refusal "$1" "$ledger")" ] || replay rescore "$ledger" sweep.yaml >&2 || unfinished "$1"
  replay run sweep.yaml --arms "$1" --ledger "$ledger" >/dev/null || unfinished "$1"
}

unfinished() {
  echo "**The $1 arm did not finish, so no gate is met.** The log says why. Run the job again to resume."
  exit 1
}

if [ "$1" = main ]; then
  cp rules.md main-rules.md
  measure main ledgers/main
  exit
fi

git show "$1:./rules.md" >main-rules.md
if cmp -s rules.md main-rules.md; then
  echo 'The rules are those of the main branch, so there is nothing to compare.'
  exit
fi
measure main ledgers/pull-request
baseline=$ledger
measure proposed ledgers/pull-request

compared=ledgers/compared/ledger.jsonl
rm -rf ledgers/compared
replay import "$baseline" "$ledger" --into $compared >&2
removed="$(removed_tasks main "$baseline") $(removed_tasks proposed "$ledger")"
[ "$removed" = ' ' ] || eval "replay amend $compared $removed --reason 'gone from sweep.yaml'" >&2

# Cached runs may be from before an update, whose effect would be put down to the rules.
if replay $compared --format json | grep '"agent-changed"' >/dev/null; then
  replay $compared >&2
  echo '**The agent or its model changed between the two arms, so no gate is met.**' \
    'The log says how. Delete the cached ledgers and run the job again, to measure both anew.'
  exit 4
fi
# Eight tasks support no narrower margin. docs/guides/ci.md says how many one takes.
replay $compared --format markdown --brief --gate no-worse=0.5 --gate cost=1.2
