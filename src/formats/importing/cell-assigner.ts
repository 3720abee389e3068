/**
 * Assigns imported runs to cells. Tasks or arms that share a name but differ in content or settings
 * are kept apart, and a run with an id does not take the cell of another finished run.
 */
import { sha256 } from '../../../ledgers/events/line.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { cellKey, isFinal, type Run, type Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportedRun } from '../base/importer.js';

type Cell = Pick<Run['start'], 'task' | 'arm' | 'seed'>;

const scopeOf = (setting: string) => setting.slice(0, setting.indexOf(':'));
const labelOf = (setting: string) => setting.slice(setting.indexOf(':') + 1);

export class CellAssigner {
  /** The first content seen for each task and scheme. */
  private readonly contents = new Map<string, string>();
  /** The first setting seen for each arm and scope. */
  private readonly settings = new Map<string, string>();
  /** Keyed by the source's name for the arm, together with a run's id or slot. */
  private readonly cells = new Map<string, Cell>();
  private readonly ids = new Set<string>();
  private readonly warnings = new Set<string>();
  private readonly assignedCellKeys = new Set<string>();
  private readonly differingTasks = new Set<string>();
  private movedCount = 0;

  constructor(private readonly sweep: Sweep) {
    for (const { start } of sweep.runs.values()) {
      const { id, content, settings, slot, arm = start.arm } = start.source ?? {};
      if (content) this.resolveTaskName(start.task, content);
      this.resolveArmName(arm, settings);
      this.remember(arm, { id, slot }, start);
    }
    this.takeWarnings();
  }

  /** The first content seen keeps the task's name. Any other content gets the name NAME@DIGEST. */
  private resolveTaskName(task: string, content: string | undefined): string {
    if (content === undefined) return task;
    const first = getOrSet(
      this.contents,
      JSON.stringify([task, content.split(':')[0]]),
      () => content,
    );
    if (first === content) return task;
    this.differingTasks.add(task);
    return `${task}@${sha256(content).slice(0, 8)}`;
  }

  /** The first settings seen keep the arm's name. Any other settings get the name NAME@LABEL. */
  private resolveArmName(sourceArm: string, settings: readonly string[] = []): string {
    return settings.reduce((arm, setting) => {
      const first = getOrSet(this.settings, JSON.stringify([arm, scopeOf(setting)]), () => setting);
      if (first === setting) return arm;
      const other = `${arm}@${labelOf(setting)}`;
      this.warnings.add(
        `arm ${arm} has other settings (${labelOf(first)}), so runs are stored as ${other}; to choose the names, start a new ledger and import each with --arm`,
      );
      return other;
    }, sourceArm);
  }

  private remember(arm: string, names: Pick<ImportedRun, 'id' | 'slot'>, cell: Cell): void {
    if (names.id) this.ids.add(names.id);
    for (const name of [names.id, names.slot]) {
      if (name) {
        this.cells.set(JSON.stringify([arm, name]), {
          task: cell.task,
          arm: cell.arm,
          seed: cell.seed,
        });
      }
    }
  }

  private hasFinalRun(cell: Cell): boolean {
    return isFinal(this.sweep.cells.get(cell)?.run?.end?.status);
  }

  /**
   * Raises the seed until the cell is free. A cell whose run failed in an earlier import counts as
   * free, so that a retry can fill it.
   */
  private nextFreeCell(preferred: Cell): Cell {
    const cell = { ...preferred };
    while (this.hasFinalRun(cell) || this.assignedCellKeys.has(cellKey(cell))) cell.seed++;
    if (cell.seed !== preferred.seed) this.movedCount++;
    return cell;
  }

  /** The cell that the run would get if no other run filled it. */
  preferredCell({ start, content, settings }: ImportedRun): Cell {
    const [task, arm] = [
      this.resolveTaskName(start.task, content),
      this.resolveArmName(start.arm, settings),
    ];
    return { task, arm, seed: start.seed };
  }

  assignCell(incoming: ImportedRun): Cell {
    const { start, id, slot, end, settings } = incoming;
    const preferred = this.preferredCell(incoming);
    if (id === undefined) return preferred;
    const stored = this.cells.get(JSON.stringify([start.arm, id]));
    if (!stored && this.ids.has(id)) {
      this.warnings.add(
        `runs of ${start.arm} are stored under another arm too, and now count twice`,
      );
    }
    const isNamedOtherwise =
      stored &&
      (stored.task !== preferred.task ||
        (settings !== undefined && stored.arm !== preferred.arm) ||
        stored.seed < (incoming.lowestSeed ?? 0));
    if (isNamedOtherwise) {
      this.warnings.add(
        'some runs stay under the task, arm or seed that an earlier import gave them; to store them as they are named here, use a new ledger',
      );
    }
    const slotCell = this.cells.get(JSON.stringify([start.arm, slot]));
    const isRetry = slotCell && !(this.hasFinalRun(slotCell) && isFinal(end.status));
    const retriedCell = this.cells.get(JSON.stringify([start.arm, incoming.retries]));
    const cell = stored ?? retriedCell ?? (isRetry ? slotCell : this.nextFreeCell(preferred));
    this.remember(start.arm, incoming, cell);
    this.assignedCellKeys.add(cellKey(cell));
    return cell;
  }

  /** Returns the warnings gathered since the last call, and clears them. */
  takeWarnings(): string[] {
    const [warnings, differingTasks, movedCount] = [
      [...this.warnings],
      [...this.differingTasks],
      this.movedCount,
    ];
    this.warnings.clear();
    this.differingTasks.clear();
    this.movedCount = 0;
    return [
      ...warnings,
      ...(differingTasks.length > 0
        ? [
            `the content of ${formatList(differingTasks, 8)} differs from that of the stored ${differingTasks.length > 1 ? 'tasks' : 'task'}; each is stored as NAME@DIGEST, and is not paired with the other`,
          ]
        : []),
      ...(movedCount > 0
        ? [
            `${plural(movedCount, 'run')} had the task, arm and seed of another, and counted as further repetitions; if they are of another arm, import them into a new ledger with --rename-arm OLD=NEW`,
          ]
        : []),
    ];
  }
}
