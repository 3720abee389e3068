import type { EventData } from '../../../ledgers/events/events.js';
import type { OutputLine } from '../../../ledgers/events/output-line.js';
import type { Usage } from '../../../projections/agents/agent.js';
import type { RunRecord } from '../../record/result.js';
import type { InputFile } from '../../system/input/input-file.js';

/** Options that apply only to some kinds of file. */
export interface ReadOptions {
  /** The task, where the file names none. */
  task?: string;
  /** The seed, where the file names none. */
  seed?: number;
  /** Tables: the column for a field; an empty name leaves the field unread. */
  map?: Record<string, string>;
  /** Tables: the columns that each hold one arm's outcome. */
  armColumns?: string[];
  /** Tables: more columns to take task tags from. */
  tag?: string[];
  /** Inspect's scorer, or lm-eval's filter, whose score is read. */
  scorer?: string;
  /** Inspect, Harbor and lm-eval: the part to read of a score that has several. */
  scoreKey?: string;
  /** The score that is full marks. */
  scoreMax?: number;
  /** The lowest score that passes, on the file's own scale. */
  passAt?: number;
  /** Tables: the decimal mark, where the numbers do not show it. */
  decimal?: '.' | ',';
  /** Tables: the sheet to read, where a workbook has several. */
  sheet?: string;
  /** SWE-bench: a file of all instance ids, one a line. */
  instances?: string;
  /** Agent output: how the process exited. */
  exitCode?: number;
  /** Agent output: the file that holds its stderr. */
  stderr?: string;
  /** Agent output: how the run was graded. */
  verdict?: 'pass' | 'fail';
}

export interface ImportedRun extends RunRecord {
  /**
   * Where the run appears in the input, for messages. `file` is set when the input is a folder or
   * an archive.
   */
  line?: number;
  file?: InputFile;
  /**
   * The source's globally unique id for the run. A run with an id is stored only once, and moves to
   * the next free seed if another run already fills its cell.
   */
  id?: string;
  /**
   * `retries` is the `id` of the run that this run retries. `corrects` is the `id` of the run that
   * this run is a correction round of.
   */
  retries?: string;
  corrects?: string;
  /**
   * The charges of the agents that worked under this run, such as subagents and judges. Each is
   * stored once.
   */
  parts?: (EventData<'cost.receipt'> & { charge: string })[];
  /**
   * `scheme:digest` of the task's content. Tasks with the same name but different content are not
   * paired.
   */
  content?: string;
  /**
   * The arm's settings as `scope:label` strings, widest scope first. Runs whose labels differ
   * within a scope belong to different arms.
   */
  settings?: string[];
  /** The lowest seed that the user's flags allow. */
  lowestSeed?: number;
  /** Runs with the same slot are attempts at the same cell. */
  slot?: string;
  /**
   * The names by which a regrade may refer to this run. On a regrade, the names by which it refers
   * to the original run.
   */
  aliases?: string[];
  /** Set when the run repeats another run's work, either with a new verdict or from a cache. */
  copy?: 'regrade' | 'cached';
  /** For a run that replay exported: its run id in the ledger that it was exported from. */
  exportOf?: string | null;
  /**
   * For passes out of trials, the score without regard to the trials. Earlier versions stored that,
   * so a stored run that has it is corrected and not contradicted.
   */
  uncountedScore?: number;
  /**
   * The run's model calls, where another run may hold copies of them. The receipt is then made from
   * those that no other run counts.
   */
  calls?: { all: { id: string; tokens: Usage; usd: number | null }[]; isComplete: boolean };
  /** The run's raw output, or its transcript as `withTranscript` encodes it. */
  output?: OutputLine[];
}

/**
 * Spend that belongs to no run. If the charge is already stored, only a missing receipt is added.
 */
export interface ImportedCharge {
  id: string;
  reserved: EventData<'cost.reserved'> | null;
  receipt: EventData<'cost.receipt'> | null;
  /**
   * The receipt is a total that includes every run whose id starts with `id`, so only the remainder
   * is stored.
   */
  isTotal?: boolean;
}

export interface ImportedData {
  runs: ImportedRun[];
  charges?: ImportedCharge[];
  /**
   * Facts from the source that are neither runs nor charges. Each is stored once, as an
   * `import.kept` event.
   */
  kept?: Record<string, unknown>[];
  /** The sweep that the source set out to run. It is stored only if the ledger has no arms yet. */
  plan?: EventData<'sweep.planned'>;
  /** Tells the user how the file was interpreted. */
  reading?: string;
  /**
   * For a table: its header, the columns used for task, arm and seed, and which of those were
   * guessed instead of chosen by the user.
   */
  naming?: { header: string[]; columns: Record<string, string>; guessed: Record<string, string> };
  warnings: string[];
}

export interface Importer {
  /** The importer's name for `--from`. */
  kind: string;
  /** The forms of input that the importer reads. The default is text only. */
  forms?: InputFile['form'][];
  acceptedOptions: (keyof ReadOptions)[];
  /** Its files are rows too, and are read as a table if the user gives `--map`. */
  isAlsoTable?: boolean;
  detect(file: InputFile): boolean;
  /**
   * Throws at the first problem, naming its line. `arm` is the user's name for the file's only arm.
   */
  read(
    file: InputFile,
    options: ReadOptions & { arm?: string },
  ): ImportedData | Promise<ImportedData>;
  /** Set if one run may be spread over several files. It then reads all the files of one command. */
  readTogether?: (
    files: readonly InputFile[],
    options: ReadOptions & { arm?: string },
  ) => Promise<ImportedData>;
}
