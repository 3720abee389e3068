/** The search in the runs' texts: `replay search`, on the page. */
import { useEffect, useState } from 'preact/hooks';
import { groupBy } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { PLACES, type Place } from '../../../projections/search/query.js';
import type { Hit } from '../../../projections/search/search.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import {
  MAX_HITS_PER_RUN,
  type SearchAnswer,
  type SearchRequest,
  type SearchResult,
} from '../server/page-search.js';
import { Blocks } from '../text/html.js';
import { printable } from '../text/printable.js';
import { describeOutcome, describePlace, searchDocument, splitAtMatch } from '../views/search.js';
import type { Address } from './common/address.js';
import { RunLink } from './common/links.js';
import { navigate, useAddress } from './common/navigation.js';
import { Alerts, Card, Glyph, Select } from './common/parts.js';
import type { PageState } from './dashboard-model.js';
import type { DataSource } from './source.js';

/** A search starts once the reader has stopped typing or sliding for this long. */
const PAUSE_MS = 300;

const PLACE_NAMES: Record<Place, string> = {
  answer: 'Answers',
  transcript: 'Transcripts',
  tools: 'Tool calls',
  diff: 'Diffs',
  grader: 'Grader output',
};

interface Props {
  dashboard: Dashboard;
  pageState: PageState;
  source: DataSource;
}

function requestOf(address: Address, { dashboard, pageState }: Props): SearchRequest | null {
  const pattern = address.search?.trim();
  if (!pattern) return null;
  // The report has the options that could be met at the slider's entry.
  const { scoring, outcome, unscored, where } = dashboard.report;
  const { options, until } = pageState.controls;
  const query = {
    pattern,
    ignoreCase: address.searchIgnoreCase,
    failed: address.searchFailed,
    in: address.searchIn,
    arm: address.searchArm ? [address.searchArm] : undefined,
    where: options.where && where,
    scoring,
    outcome,
    unscored,
  };
  return { query, until };
}

/**
 * Searches when the request changes, and cancels the search before. A growing ledger is searched
 * again only on request, since each search reads all of it.
 */
function useSearch(request: SearchRequest | null, { source, pageState }: Props) {
  const [repeats, setRepeats] = useState(0);
  const [last, setLast] = useState<{ key: string; head?: string; answer: SearchAnswer }>();
  const key = JSON.stringify([request, repeats]);
  const head = pageState.chain?.head;
  useEffect(() => {
    if (!request) return;
    const cancelled = new AbortController();
    const timer = setTimeout(() => {
      void source.search(request, cancelled.signal).then((answer) => {
        if (!cancelled.signal.aborted) setLast({ key, head, answer });
      });
    }, PAUSE_MS);
    return () => {
      clearTimeout(timer);
      cancelled.abort();
    };
  }, [key]);
  const current = last?.key === key ? last : undefined;
  return {
    answer: current?.answer,
    isStale: current !== undefined && request?.until === null && current.head !== head,
    repeat: () => setRepeats(repeats + 1),
  };
}

function Checkbox({
  label,
  isChecked,
  toggle,
}: {
  label: string;
  isChecked: boolean;
  toggle: (isChecked: boolean) => void;
}) {
  return (
    <label>
      <input type="checkbox" checked={isChecked} onChange={() => toggle(!isChecked)} /> {label}
    </label>
  );
}

function SearchForm({ arms, onSubmit }: { arms: string[]; onSubmit: () => void }) {
  const {
    search = '',
    searchIn = [],
    searchArm = '',
    searchFailed,
    searchIgnoreCase,
  } = useAddress();
  function togglePlace(place: Place, isChecked: boolean): void {
    const places = PLACES.filter((each) => (each === place ? isChecked : searchIn.includes(each)));
    navigate({ searchIn: places.length > 0 ? places : undefined });
  }
  return (
    <form
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <div class="search-line">
        <input
          type="search"
          aria-label="Search the runs"
          placeholder="A regular expression, such as TODO|skip"
          spellcheck={false}
          value={search}
          onInput={({ currentTarget }) => navigate({ search: currentTarget.value || undefined })}
        />
        <button type="submit">Search</button>
      </div>
      <div class="search-options">
        <div role="group" aria-label="Only in">
          <span class="aside">Only in</span>
          {PLACES.map((place) => (
            <Checkbox
              label={PLACE_NAMES[place]}
              isChecked={searchIn.includes(place)}
              toggle={(isChecked) => togglePlace(place, isChecked)}
            />
          ))}
        </div>
        <div>
          <Select
            label="Arm to search"
            caption="Arm"
            value={searchArm}
            values={['', ...arms]}
            name={(arm) => printable(arm) || 'every arm'}
            choose={(arm) => navigate({ searchArm: arm || undefined })}
          />
          <Checkbox
            label="Only failed runs"
            isChecked={searchFailed ?? false}
            toggle={(isChecked) => navigate({ searchFailed: isChecked || undefined })}
          />
          <Checkbox
            label="Ignore case"
            isChecked={searchIgnoreCase ?? false}
            toggle={(isChecked) => navigate({ searchIgnoreCase: isChecked || undefined })}
          />
        </div>
      </div>
    </form>
  );
}

function RunHits({ first, hits }: { first: Hit; hits: Hit[] }) {
  return (
    <li>
      <p>
        <Glyph mark={first.pass === null ? 'unscored' : first.pass ? 'pass' : 'fail'} />{' '}
        <RunLink run={first}>{printable(cellName(first))}</RunLink>{' '}
        <span class="aside">{describeOutcome(first)}</span>
      </p>
      {hits.map((hit) => {
        const [start, match, end] = splitAtMatch(hit).map(printable);
        return (
          <p class="hit">
            <span class="aside">{printable(describePlace(hit))}</span>
            <code>
              {start}
              <mark>{match}</mark>
              {end}
            </code>
          </p>
        );
      })}
    </li>
  );
}

function Results({ hits, summary, notes }: SearchResult) {
  const byRun = [...groupBy(hits, ({ run }) => run).values()];
  const isCut =
    byRun.length < summary.runs.matching || byRun.some(({ length }) => length === MAX_HITS_PER_RUN);
  return (
    <>
      {notes.map((note) => (
        <p class="alert">{note}</p>
      ))}
      <Blocks blocks={searchDocument(summary)} />
      {hits.length > 0 && (
        <ol class="hits" aria-label="Hits">
          {byRun.map((own) => own[0] && <RunHits key={own[0].run} first={own[0]} hits={own} />)}
        </ol>
      )}
      {isCut && (
        <p class="aside">
          Shown are up to {MAX_HITS_PER_RUN} hits each of{' '}
          {byRun.length < summary.runs.matching && 'the first '}
          {plural(byRun.length, 'run')}. <code>replay search</code> prints all.
        </p>
      )}
    </>
  );
}

export function SearchCard(props: Props) {
  const request = requestOf(useAddress(), props);
  const { answer, isStale, repeat } = useSearch(request, props);
  return (
    <Card id="search" title="Search the runs">
      <SearchForm arms={props.dashboard.grid.arms} onSubmit={repeat} />
      <p class="aside" role="status">
        {request && answer === undefined && 'Searching…'}
        {isStale && 'The ledger has changed since this search. Press Search to repeat it.'}
      </p>
      {typeof answer === 'string' ? (
        <Alerts messages={[answer]} />
      ) : (
        answer && <Results {...answer} />
      )}
    </Card>
  );
}
