CREATE TABLE trace (
  unit TEXT,       -- of a weight
  value TEXT,      -- what a sample weighs by, if by one of its values
  value_unit TEXT,
  by_time INTEGER, -- or whether by its period,
  by_cpu INTEGER   -- and then only if it had a processor
);
CREATE TABLE inputs (
  id INTEGER PRIMARY KEY, name TEXT, format TEXT, version TEXT, command TEXT, ended TEXT,
  samples INTEGER, missing INTEGER
);
CREATE TABLE threads (id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, process TEXT, name TEXT);
CREATE TABLE functions (id INTEGER PRIMARY KEY, name TEXT, label TEXT, module TEXT, file TEXT);
CREATE TABLE stacks (
  id INTEGER PRIMARY KEY, caller_id INTEGER REFERENCES stacks,
  function_id INTEGER REFERENCES functions, address INTEGER, offset INTEGER, file TEXT,
  line INTEGER, inlined INTEGER,
  folded TEXT      -- "outer;inner", for a stack that a sample has
);
CREATE TABLE sample_rows (
  id INTEGER PRIMARY KEY, input_id INTEGER REFERENCES inputs, time_ns INTEGER, period_ns INTEGER,
  cpu INTEGER, thread_id INTEGER REFERENCES threads, stack_id INTEGER REFERENCES stacks,
  count INTEGER,   -- above 1 only for repeats that have no time
  state TEXT, partial INTEGER, doubtful INTEGER, crashed INTEGER, queued INTEGER,
  wait TEXT, wait_object TEXT,
  holder INTEGER   -- a tid
);
CREATE TABLE sample_values (
  sample_id INTEGER REFERENCES sample_rows, position INTEGER, name TEXT, unit TEXT, value INTEGER,
  PRIMARY KEY (sample_id, position)
) WITHOUT ROWID;
CREATE TABLE sample_labels (
  sample_id INTEGER REFERENCES sample_rows, key TEXT,
  value,           -- text or an integer
  unit TEXT
);
CREATE TABLE call_rows (
  id INTEGER PRIMARY KEY, input_id INTEGER REFERENCES inputs, start_ns INTEGER,
  duration_ns INTEGER, self_ns INTEGER, thread_id INTEGER REFERENCES threads,
  stack_id INTEGER REFERENCES stacks, depth INTEGER, result TEXT
);
CREATE TABLE call_arguments (call_id INTEGER REFERENCES call_rows, position INTEGER, value TEXT);
CREATE TABLE counters (
  input TEXT, time_ns INTEGER, pid INTEGER, tid INTEGER, thread TEXT, name TEXT, subject TEXT,
  value INTEGER, unit TEXT
);
CREATE TABLE events (
  input TEXT, time_ns INTEGER, pid INTEGER, tid INTEGER, thread TEXT, type TEXT, function TEXT,
  address INTEGER, size INTEGER, text TEXT, arguments TEXT
);
CREATE TABLE findings (
  input TEXT, time_ns INTEGER, duration_ns INTEGER, pid INTEGER, tid INTEGER, kind TEXT,
  missing INTEGER, offset INTEGER, line INTEGER, message TEXT
);
CREATE VIEW samples AS
SELECT inputs.name AS input, time_ns, pid, tid, threads.name AS thread,
  functions.name AS function, module, folded AS stack,
  count * CASE
    WHEN trace.value IS NOT NULL THEN (
      SELECT coalesce(sum(value), 0) FROM sample_values
      WHERE sample_id = sample_rows.id AND name = trace.value AND unit IS trace.value_unit)
    WHEN by_cpu AND (state = 'waiting' OR queued) THEN 0
    WHEN by_time THEN period_ns
    ELSE 1
  END AS weight,
  count, cpu, state, process, label, stacks.file, line, sample_rows.id, stack_id,
  crashed, queued, wait, wait_object, holder
FROM sample_rows
  CROSS JOIN trace
  JOIN inputs ON inputs.id = input_id
  JOIN stacks ON stacks.id = stack_id
  JOIN functions ON functions.id = function_id
  LEFT JOIN threads ON threads.id = thread_id;
CREATE VIEW calls AS
SELECT inputs.name AS input, start_ns, duration_ns, self_ns, pid, tid, threads.name AS thread,
  functions.name AS function, module, depth, result, label, call_rows.id, stack_id
FROM call_rows
  JOIN inputs ON inputs.id = input_id
  JOIN stacks ON stacks.id = stack_id
  JOIN functions ON functions.id = function_id
  LEFT JOIN threads ON threads.id = thread_id;
