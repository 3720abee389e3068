/** Status cards for the routes, the workers and the hash chain. */
import { formatInteger, formatUsd, plural } from '../../../projections/base/format.js';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { describeSetAside } from '../../../projections/sweep/set-aside.js';
import type { ChainState } from '../server/protocol.js';
import { printable } from '../text/printable.js';
import { Card, Empty, Glyph } from './common/parts.js';
import type { PageState } from './dashboard-model.js';

export function Routes({ dashboard: { routes, blockedArms } }: { dashboard: Dashboard }) {
  const rows = [
    ...routes.map(({ route, runs, streak, blocked, reason, resetsAt }) => ({
      name: route,
      blocked,
      state: [
        blocked ? 'blocked' : 'open',
        plural(runs, 'run'),
        streak > 0 && `${formatInteger(streak)} failed in a row`,
      ],
      why: reason && `${reason}${resetsAt ? ` (resets ${resetsAt})` : ''}`,
    })),
    ...blockedArms.map(({ arm, reason }) => ({
      name: `arm ${arm}`,
      blocked: true,
      state: ['blocked'],
      why: reason,
    })),
  ];
  return (
    <Card id="routes" title="Route health">
      {rows.length === 0 && <Empty>No route has been tried yet.</Empty>}
      <ul class="routes">
        {rows.map(({ name, blocked, state, why }) => (
          <li>
            <Glyph mark={blocked ? 'fail' : 'pass'} />
            <span class="name">{printable(name)}</span>
            <span class="aside">{state.filter(Boolean).join(' · ')}</span>
            {why && <p>{printable(why)}</p>}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Workers({ dashboard: { workers } }: { dashboard: Dashboard }) {
  if (workers.length === 0) return null;
  return (
    <Card id="workers" title="Workers">
      <ul class="routes">
        {workers.map(({ worker, runs, inFlight, interrupted, usd, setAside }) => (
          <li>
            <Glyph
              mark={
                setAside ? 'fail' : inFlight > 0 ? 'running' : interrupted > 0 ? 'unscored' : 'pass'
              }
            />
            <span class="name">{printable(worker)}</span>
            <span class="aside">
              {[
                plural(runs, 'run'),
                inFlight > 0 && `${formatInteger(inFlight)} in flight`,
                interrupted > 0 && `${formatInteger(interrupted)} interrupted`,
                usd !== null && formatUsd(usd),
              ]
                .filter(Boolean)
                .join(' · ')}
            </span>
            {setAside?.map((each) => (
              <p>{printable(describeSetAside(each))}</p>
            ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function ChainStatus({
  chain,
  pageState: { controls, last },
}: {
  chain: ChainState;
  pageState: PageState;
}) {
  const { entries, head, damage, tornBytes, warnings } = chain;
  const verified = plural(entries, 'entry', 'entries');
  return (
    <section class="card" id="chain" aria-label="Chain">
      <p>
        <Glyph mark={damage ? 'fail' : 'pass'} />{' '}
        <b>
          {damage
            ? `The chain is broken after ${verified}.`
            : `The chain holds: ${verified} verified.`}
        </b>{' '}
        Its head is <code>{head}</code>
      </p>
      {controls.until !== null && last && (
        <p>
          Shown as of entry {last.seq}, a {last.type} at {printable(last.ts)}, whose hash starts{' '}
          <code>{last.hash}</code>
        </p>
      )}
      {tornBytes > 0 && !chain.observed.isAlive && (
        <p>A torn tail of {plural(tornBytes, 'byte')} is ignored. The next writer sets it aside.</p>
      )}
      {warnings.map((warning) => (
        <p>Warning: {printable(warning)}.</p>
      ))}
    </section>
  );
}
