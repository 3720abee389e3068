import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { printable } from '../../text/printable.js';

interface Props {
  /** What a screen reader calls the dialog. */
  label: string;
  title: string;
  aside: string;
  close: () => void;
  children: ComponentChildren;
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog({ label, title, aside, close, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing through the browser's API returns the focus to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-label={printable(label)}
      onClose={({ currentTarget }) => {
        if (currentTarget.isConnected) close();
      }}
      onClick={({ target }) => {
        if (target === dialog.current) close();
      }}
    >
      <header class="row">
        <h2>{printable(title)}</h2>
        <span class="aside">{printable(aside)}</span>
        <button type="button" onClick={close}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}
