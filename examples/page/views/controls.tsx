// Small parts that several views share.
import type { ComponentChildren, JSX } from 'preact';
import type { OnProgress } from '../job/slices.js';
import { useWork, type Work } from './hooks.js';

export function FileButton(props: { label: string; primary?: boolean; onFile(file: File): void }): JSX.Element {
  function choose({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    if (input.files?.[0]) props.onFile(input.files[0]);
    input.value = ''; // so that the same file can be chosen again
  }
  return (
    <label class={props.primary ? 'button primary' : 'button'}>
      {props.label}
      <input type="file" onChange={choose} />
    </label>
  );
}

function download(file: File): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function SaveButton(props: {
  label: string;
  primary?: boolean;
  make(onProgress: OnProgress): Promise<File>;
}): JSX.Element {
  const [{ busy, fraction, problem }, run] = useWork<void>();
  const save = (): unknown => busy || run((onProgress) => props.make(onProgress).then(download));
  return (
    <>
      <button class={props.primary ? 'primary' : ''} aria-busy={busy} onClick={save}>
        {busy && fraction ? `Saving… ${Math.floor(100 * fraction)}%` : props.label}
      </button>
      <Problem text={problem} />
    </>
  );
}

export const Problem = ({ text }: { text?: string }): JSX.Element | null =>
  text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;

export const Notices = ({ texts }: { texts: readonly string[] }): JSX.Element | null =>
  texts.length > 0 ? (
    <ul class="notices">
      {texts.map((text) => (
        <li>{text}</li>
      ))}
    </ul>
  ) : null;

/** Without a fraction the bar claims none. */
export const Bar = ({ label, fraction }: { label: string; fraction?: number }): JSX.Element =>
  fraction === undefined ? (
    <progress key="unknown" aria-label={label} />
  ) : (
    <progress aria-label={label} value={fraction} />
  );

export const Waiting = ({ label, work }: { label: string; work: Work<unknown> }): JSX.Element =>
  work.busy ? (
    <div class="waiting">
      <span role="status">{label}…</span>
      <Bar label={label} fraction={work.fraction} />
    </div>
  ) : (
    <Problem text={work.problem} />
  );

/** A panel's explanation, with its controls beside it. */
export const Lead = (props: { text: ComponentChildren; children?: ComponentChildren }): JSX.Element => (
  <div class="lead">
    <p>{props.text}</p>
    <div class="actions">{props.children}</div>
  </div>
);

export const Key = ({ of, children }: { of: string; children: string }): JSX.Element => (
  <span class={`key ${of}`}>{children}</span>
);
