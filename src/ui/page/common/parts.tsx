/** Components and types that several parts of the page share. */
import type { ComponentChildren } from 'preact';
import { unique } from '../../../../projections/base/collections.js';
import type { CellMark } from '../../../../projections/dashboard/grid.js';
import { printable } from '../../text/printable.js';
import { shortNames } from '../../text/short-names.js';

const MAX_OPTION_CHARACTERS = 30;

export const MARK_NAMES: Record<CellMark, string> = {
  pass: 'passed',
  fail: 'failed',
  limit: 'timed out or capped',
  unscored: 'unscored',
  running: 'in flight',
  pending: 'to run',
};

/** Each mark has its own shape, so that marks can be distinguished without colour. */
export function Glyph({ mark }: { mark: CellMark }) {
  return <i class={`glyph ${mark}`} />;
}

interface CardProps {
  id: string;
  title: string;
  note?: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ id, title, note, tools, children }: CardProps) {
  return (
    <section class="card" id={id} aria-label={title}>
      <header>
        <div>
          <h2>{title}</h2>
          {note && <p class="aside">{printable(note)}</p>}
        </div>
        {tools}
      </header>
      {children}
    </section>
  );
}

interface SelectProps<Value> {
  label: string;
  /** What is written beside the control, where the whole label would be too long. */
  caption?: string;
  value: Value;
  values: readonly Value[];
  choose: (value: Value) => void;
  name?: (value: Value) => string;
}

export function Select<Value extends string>({
  label,
  caption = label,
  value,
  values,
  choose,
  name = printable,
}: SelectProps<Value>) {
  // The address may ask for a value that the ledger lacks at the slider's entry.
  const choices = unique([...values, value]);
  const shorten = shortNames(choices.map(name), MAX_OPTION_CHARACTERS);
  return (
    <label class="choice">
      <span title={label}>{caption}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => choose(event.currentTarget.value as Value)}
      >
        {choices.map((each) => (
          <option key={each} value={each} title={name(each)}>
            {shorten(name(each))}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Shows each message that is a text, so that a list can hold `condition && message`. */
export function Alerts({ messages }: { messages: readonly (string | false | null | undefined)[] }) {
  return (
    <>
      {messages.map(
        (message) =>
          message && (
            <p class="alert" role="alert">
              {printable(message)}
            </p>
          ),
      )}
    </>
  );
}

export function Empty({ children }: { children: string }) {
  return <p class="empty">{children}</p>;
}
