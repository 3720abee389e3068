# Definitions for reading a ledger with jq. Use `spend`, `pass_rates` or `tool_calls` like this:
#
#   jq -cnR -L examples/queries 'include "ledger"; spend' ledger.jsonl
#
# A ledger is only appended to, so it also holds what was later replaced. These rules are applied:
#
# - Of several receipts for one charge, the last counts.
# - Of several runs of one cell, the last gives the result. All of them cost money.
# - Verdicts come from the newest finished scoring, and a run's first verdict in it stands.
# - Only a `completed` run is scored.
# - A preflight costs money, and fills no cell.
# - An import's entries count only if `import.finished` follows them.
# - A line that is not JSON, such as a torn last line, is skipped.
#
# Correction rounds, remeasured runs, amendments and withdrawn arms are not applied, and no hash is
# checked. A sum is only the known part of the spend: `--project cost` says whether it is complete.

def entries:
  foreach (inputs | try fromjson catch null | objects) as $entry ({};
    if $entry.type == "import.started" then {held: []}
    elif .held == null then {out: [$entry]}
    elif $entry.type == "import.finished" then {out: .held}
    elif $entry.type == "import.abandoned" then {}
    else .held += [$entry] end;
    (.out // [])[]);

def facts: [entries | select(.type != "stream.event")];
def of($type): map(select(.type == $type));
def first_by_run: reverse | INDEX(.run) | map_values(.data);

def receipts:
  of("cost.receipt")
  | group_by([.run, .data.charge // if .run then .data.phase // "run" else .seq end])
  | map(max_by(.seq));

def cells:
  (of("scoring.finished") | last | .data.scoring // "original") as $scoring
  | (map(select(.type | IN("run.finished", "orphan.reconciled"))) | first_by_run) as $ends
  | (of("verdict") | map(select((.data.scoring // "original") == $scoring)) | first_by_run) as $verdicts
  | of("run.started")
  | map(select((.data.phase // "run") == "run"))
  | group_by(.data | [.task, .arm, .seed])
  | map(max_by(.seq) | .run as $run | .data
      | {task, arm, seed, pass: (if $ends[$run].status == "completed" then $verdicts[$run].pass else null end)});

def spend: facts | receipts | map(.data.usd) | add;

def mean: add / length;

# A pass rate is the mean over tasks, so a task with more scored seeds weighs no more.
def pass_rates:
  facts | cells | map(select(.pass != null)) | group_by(.arm)[]
  | {arm: .[0].arm, pass_rate: (group_by(.task) | map(map(if .pass then 1 else 0 end) | mean) | mean)};

# claude's calls, by tool. A line of output that is JSON is stored as JSON, under `data.json`.
def tool_calls:
  reduce (entries | .data.json.message?.content?[]? | select(.type? == "tool_use").name) as $tool
    ({}; .[$tool] += 1);
