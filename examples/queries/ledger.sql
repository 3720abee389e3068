-- Views for reading ledger.jsonl with DuckDB. Run this file, and then `FROM spend` or `FROM pass_rates`.
-- They apply the rules that ledger.jq lists, and have the same limits.

-- `data` is read as JSON. Its keys differ by type, and DuckDB would otherwise guess them from a sample.
CREATE VIEW lines AS
SELECT * FROM read_ndjson('ledger.jsonl', ignore_errors = true, maximum_object_size = 40000000,
  columns = {seq: 'BIGINT', ts: 'TIMESTAMP', type: 'VARCHAR', run: 'VARCHAR', data: 'JSON'})
WHERE seq IS NOT NULL;

CREATE VIEW entries AS
WITH marks AS (
  SELECT seq, type = 'import.started' AND lead(type, 1, '') OVER (ORDER BY seq) <> 'import.finished' AS cut_off
  FROM lines
  WHERE type IN ('import.started', 'import.finished', 'import.abandoned')
)
SELECT lines.* FROM lines ASOF LEFT JOIN marks ON lines.seq >= marks.seq
WHERE cut_off IS NOT TRUE;

CREATE VIEW receipts AS
SELECT run, (data->>'usd')::DOUBLE AS usd
FROM entries
WHERE type = 'cost.receipt'
QUALIFY seq = max(seq) OVER (PARTITION BY run,
  coalesce(data->>'charge', if(run IS NULL, seq::VARCHAR, coalesce(data->>'phase', 'run'))));

CREATE VIEW cells AS
WITH starts AS (
  SELECT data->>'task' AS task, data->>'arm' AS arm, (data->>'seed')::INT AS seed, arg_max(run, seq) AS run
  FROM entries
  WHERE type = 'run.started' AND coalesce(data->>'phase', 'run') = 'run'
  GROUP BY ALL
), ends AS (
  SELECT run, arg_min(coalesce(data->>'status', 'interrupted'), seq) AS status
  FROM entries
  WHERE type IN ('run.finished', 'orphan.reconciled')
  GROUP BY run
), verdicts AS (
  SELECT run, arg_min(data->>'pass', seq)::BOOLEAN AS pass
  FROM entries
  WHERE type = 'verdict' AND coalesce(data->>'scoring', 'original') = (
    SELECT coalesce(arg_max(data->>'scoring', seq), 'original') FROM entries WHERE type = 'scoring.finished')
  GROUP BY run
)
SELECT task, arm, seed, run, status, if(status = 'completed', pass, NULL) AS pass
FROM starts LEFT JOIN ends USING (run) LEFT JOIN verdicts USING (run);

-- This includes retries, preflights and judges. A null arm is spend that belongs to no run.
CREATE VIEW spend AS
SELECT data->>'arm' AS arm, sum(usd) AS usd
FROM receipts LEFT JOIN (FROM entries WHERE type = 'run.started') USING (run)
GROUP BY arm
ORDER BY arm;

CREATE VIEW pass_rates AS
SELECT arm, avg(share) AS pass_rate
FROM (SELECT arm, task, avg(pass::INT) AS share FROM cells GROUP BY arm, task)
GROUP BY arm
ORDER BY arm;
