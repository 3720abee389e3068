/**
 * Keeps only some tasks of a ledger. An entry of no run is kept only if its type is known here,
 * because any other might hold something of the tasks that are left out.
 */
import { escapeRegExp } from 'es-toolkit';
import {
  blobsOf,
  isEventType,
  type Entry,
  type EventType,
} from '../../../ledgers/events/events.js';
import { countOf } from '../../../projections/base/collections.js';
import type { ReplayPosition } from '../../../projections/base/projection.js';
import { reportOf } from '../../../projections/report/report.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { subsetsOf, type Subset } from '../../../projections/sweep/copies.js';
import { emptySweep, foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import { tasksOfLoop } from '../../../projections/sweep/loop-state.js';
import { taskFilter } from '../../../projections/sweep/selection.js';
import { isUnderWay } from '../../../projections/sweep/settled-prefix.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { withData, type CopiedEntry } from './entries.js';

const LEFT_OUT = '[left out]';

export class TaskSubset {
  readonly tasks: ReadonlySet<string>;
  readonly runs: ReadonlySet<string>;
  /** A loop's proposers read the results of its tasks, so what they wrote stays only if those do. */
  private readonly keepsProposals: boolean;
  private readonly isDecided: boolean;
  private readonly blobs: ReadonlySet<string>;
  /** The tags of the tasks that are kept. */
  private readonly tags: ReadonlySet<string>;
  private readonly otherNames: RegExp;

  constructor(
    private readonly sweep: Sweep,
    private readonly where: readonly string[],
  ) {
    const isSelected = taskFilter(sweep, { where });
    const all = [...sweep.tasks];
    const kept = all.filter(([id]) => isSelected(id));
    this.tasks = new Set(kept.map(([id]) => id));
    this.keepsProposals = sweep.loop !== null && tasksOfLoop(sweep.loop).every(isSelected);
    this.isDecided = applyAmendments(sweep).decided !== null;
    const runs = [...sweep.runs.values()].filter(({ start: { task } }) =>
      sweep.tasks.has(task) ? isSelected(task) : this.keepsProposals,
    );
    this.runs = new Set(runs.map(({ id }) => id));
    this.blobs = new Set(runs.flatMap(({ end }) => Object.values(end?.evidence ?? {})));
    this.tags = new Set(kept.flatMap(([, { tags }]) => [...tags]));

    const namesOf = ([id, { tags }]: (typeof all)[number]) => [
      id,
      ...[...tags].map((tag) => tag.replace(/^[^=]*=(?=.)/, '')),
    ];
    const keptNames = new Set([...kept.flatMap(namesOf), ...sweep.arms]);
    const others = [...new Set(all.flatMap(namesOf))].filter((name) => !keptNames.has(name));
    const longestFirst = others.sort((a, b) => b.length - a.length).map(escapeRegExp);
    const anyName = longestFirst.join('|') || '(?!)';
    this.otherNames = new RegExp(String.raw`(?<![\p{L}\p{N}])(?:${anyName})(?![\p{L}\p{N}])`, 'gu');
  }

  /** What the copy records, so that its report cannot claim more than the source's would. */
  record(position: ReplayPosition): Subset {
    const { sweep, where, tasks, runs, keepsProposals } = this;
    const { comparisons, notes, amendments, anytime } = reportOf(sweep, position, {});
    const isAmendedElsewhere = amendments.some((each) => !this.keepsChange(each));
    return {
      tags: where.filter((condition) => this.tags.has(condition)),
      tasks: tasks.size,
      runs: runs.size,
      of: Math.max(sweep.tasks.size, ...subsetsOf(sweep).map(({ of }) => of)),
      conclusions: comparisons.map(({ arm, baseline, conclusion, inSource }) => ({
        arm,
        baseline,
        conclusion: inSource ?? conclusion,
      })),
      cautions: [
        ...new Set([...notes.map(({ code }) => code), ...(isAmendedElsewhere ? ['amended'] : [])]),
      ],
      underWay: anytime && isUnderWay(applyAmendments(sweep), sweep.scoring),
      withoutProposals: (sweep.loop !== null && !keepsProposals) || undefined,
    };
  }

  async *select(entries: AsyncIterable<CopiedEntry>): AsyncGenerator<CopiedEntry> {
    const soFar = emptySweep();
    for await (const entry of entries) {
      if (entry.run !== null) {
        if (this.runs.has(entry.run)) yield entry;
      } else if (isEventType(entry.type)) {
        const data = this.dataOf(entry as Entry<EventType>, soFar);
        if (data) yield withData(entry, data);
      }
      foldIntoSweep(soFar, entry);
    }
  }

  private readonly keptOf = (tasks: readonly string[]) => tasks.filter((id) => this.tasks.has(id));

  private readonly withoutNames = (text: string) => text.replace(this.otherNames, LEFT_OUT);

  keepsChange({ action, target }: { action: string; target: string }): boolean {
    return (
      action === 'exclude-arm' || (action === 'exclude-task' ? this.tasks : this.runs).has(target)
    );
  }

  /** What the copy keeps of an entry that belongs to no run, or null. */
  private dataOf(entry: Entry<EventType>, soFar: Sweep): object | null {
    const { keptOf, withoutNames } = this;
    const scoredArms = () => {
      const { all, own } = soFar.earlier.scoredArms;
      const earlier = 'scoredArms' in entry.data ? entry.data.scoredArms : undefined;
      const union = (now: Set<string>, then: string[] = []) => [...new Set([...then, ...now])];
      return { all: union(all, earlier?.all), own: union(own, earlier?.own) };
    };
    switch (entry.type) {
      case 'ledger.opened':
      case 'ledger.requires':
      case 'import.abandoned':
      case 'route.reopened':
      case 'scoring.finished':
      case 'worker.restored':
      case 'fleet.position':
        return entry.data;
      case 'ledger.copied': {
        const { subset } = entry.data;
        const tags = subset?.tags.filter((tag) => this.tags.has(tag));
        return { ...entry.data, subset: subset && { ...subset, tags } };
      }
      case 'ledger.repaired': {
        const { charges, lost } = entry.data;
        const isKept = (run = '') => this.runs.has(run);
        return {
          ...entry.data,
          formerHashes: undefined,
          charges: charges?.map((each, index) =>
            isKept(each.run) ? each : { ...each, run: `cut-${entry.seq}-${index}` },
          ),
          lost: lost?.map((each) => (isKept(each.run) ? each : { ...each, run: undefined })),
        };
      }
      case 'import.started': {
        const { name, header } = entry.data;
        const names = { name: withoutNames(name), header: header?.map(withoutNames) };
        return { ...entry.data, ...names, scoredArms: scoredArms() };
      }
      case 'import.finished':
        return {};
      case 'sweep.planned': {
        const { name, exclude, tasks, order, design, withdrawn } = entry.data;
        return {
          ...entry.data,
          name: name && withoutNames(name),
          exclude: exclude?.map(withoutNames),
          tasks: tasks.filter(({ id }) => this.tasks.has(id)),
          order: order && keptOf(order),
          design: design && { ...design, tasks: keptOf(design.tasks) },
          withdrawn: withdrawn && { ...withdrawn, tasks: keptOf(withdrawn.tasks) },
          suite: undefined,
          scoredArms: scoredArms(),
        };
      }
      case 'sweep.stopped':
        return { ...entry.data, detail: undefined };
      case 'sweep.decided':
      case 'arms.retired': {
        // What overturned the decision may be left out.
        if (!this.isDecided) return null;
        const order = [...applyAmendments(soFar).order];
        const comparisons = entry.data.comparisons.map((each) => ({
          ...each,
          settled: countOf(order.slice(0, each.settled), (task) => this.tasks.has(task)),
        }));
        return { ...entry.data, comparisons };
      }
      case 'sweep.amended': {
        const changes = entry.data.changes.filter((change) => this.keepsChange(change));
        const reason = withoutNames(entry.data.reason);
        return changes.length > 0 ? { ...entry.data, changes, reason } : null;
      }
      case 'task.tagged':
        return this.tasks.has(entry.data.task) ? entry.data : null;
      case 'premises.checked': {
        const { task, tests } = entry.data;
        return (task === undefined ? !tests : this.tasks.has(task)) ? entry.data : null;
      }
      case 'runner.started':
      case 'scoring.started': {
        // Nothing says which task's command names which of the files.
        const { digests } = entry.data;
        const outputs = digests?.outputs?.map(withoutNames);
        return { ...entry.data, digests: digests && { commands: [], outputs } };
      }
      case 'file.written':
        return { path: withoutNames(entry.data.path) };
      case 'guard.tripped':
        return { ...entry.data, detail: withoutNames(entry.data.detail) };
      case 'quota.error':
        return { ...entry.data, message: entry.data.message && withoutNames(entry.data.message) };
      case 'worker.set-aside': {
        const runs = entry.data.runs?.filter((run) => this.runs.has(run));
        return { ...entry.data, runs, reason: withoutNames(entry.data.reason) };
      }
      case 'workspace.stored':
        return blobsOf(entry).every((blob) => this.blobs.has(blob)) ? entry.data : null;
      case 'loop.planned': {
        const { smoke } = entry.data;
        return {
          ...entry.data,
          public: keptOf(entry.data.public),
          private: keptOf(entry.data.private),
          smoke: this.tasks.has(smoke.task ?? '') ? smoke : {},
        };
      }
      case 'holdout.opened': {
        // A part of a trial, or one trial of several, would certify a candidate too easily.
        const tried = this.sweep.loop?.holdouts.flatMap(({ tasks }) => tasks) ?? [];
        return tried.every((task) => this.tasks.has(task)) ? entry.data : null;
      }
      case 'frontier.seeded':
      case 'generation.opened':
      case 'activation.checked':
      case 'candidate.screened':
        return this.keepsProposals ? entry.data : null;
      default:
        return null;
    }
  }
}
