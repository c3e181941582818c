// Opens files, and keeps the last result until another has taken its place.
import { proxy } from 'comlink';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Job, Opened } from '../job/session.js';
import type { Surveyed } from '../job/survey.js';
import { startSession, type RunningSession } from '../start-session.js';
import { problemOf } from '../wording.js';
import { Columns } from './columns.js';
import { FileButton, Problem } from './controls.js';
import { Opening, type Stage } from './opening.js';
import { Result, type Fitted } from './result.js';
import { Welcome } from './welcome.js';

interface Refusal {
  readonly problem: string;
  /** Given if settings can put it right. */
  readonly retry?: { job: Job; survey: Surveyed };
}

/** The file of `tensorweave ui FILE`, whose path on that server follows the `#`. */
async function servedFile(): Promise<File | undefined> {
  const [path, name] = /(?<=^#)open\/[\w-]+\/([^/]+)$/.exec(location.hash) ?? [];
  if (!path) return undefined;
  const response = await fetch(path);
  if (!response.ok) throw new Error('That file is no longer served. Choose it here, or run the command again.');
  return new File([await response.blob()], decodeURIComponent(name));
}

function refusalOf(job: Job, { problem, survey }: Opened & { problem: string }): Refusal {
  const canRetry = survey.columns.length > 1 || survey.sheets.length > 1 || problem.includes('” setting');
  const named = problem.includes(job.file.name) ? problem : `${job.file.name}: ${problem}`;
  return { problem: named, retry: canRetry ? { job, survey } : undefined };
}

export function App(): JSX.Element {
  const [fitted, setFitted] = useState<Fitted>();
  const [stage, setStage] = useState<Stage>();
  const [refusal, setRefusal] = useState<Refusal>();
  const opening = useRef<RunningSession>(undefined);

  function cancel(): void {
    opening.current?.stop();
    opening.current = undefined;
    setStage(undefined);
  }

  async function open(job: Job): Promise<void> {
    cancel();
    const [session, start] = [(opening.current = startSession()), performance.now()];
    const onStage = (label: string, fraction?: number): unknown =>
      opening.current === session && setStage({ name: job.file.name, start, label, fraction });
    onStage('Reading the file');
    setRefusal(undefined);
    scrollTo(0, 0);
    try {
      const opened = await Promise.race([session.api.open(job, proxy(onStage)), session.failure]);
      if (opening.current !== session) return;
      if ('problem' in opened) setRefusal(refusalOf(job, opened));
      else {
        opening.current = undefined;
        setFitted({ ...opened, job, session, start, seconds: (performance.now() - start) / 1000 });
      }
    } catch (error) {
      setRefusal({ problem: problemOf(error) });
    }
    cancel();
  }
  const openFile = (file?: File): unknown => file && open({ file, settings: {} });
  const fetchFile = (file: Promise<File | undefined>): unknown =>
    file.then(openFile, (error) => setRefusal({ problem: problemOf(error) }));

  useEffect(() => () => fitted?.session.stop(), [fitted]);
  useEffect(() => {
    fetchFile(servedFile());
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        document.body.classList.toggle('dragging', type === 'dragover');
        if (type === 'drop') openFile(event.dataTransfer.files[0]);
      });
    }
  }, []);

  const { retry } = refusal ?? {};
  return (
    <>
      <header>
        <span class="brand">tensorweave</span>
        <span class="quiet">Your file stays on this device</span>
        {(fitted || retry) && <FileButton label="Open a file" onFile={openFile} />}
      </header>
      <main>
        {stage && <Opening stage={stage} onCancel={cancel} />}
        {refusal && (
          <section class="refusal" aria-label="A file that was not opened">
            <div class="lead">
              <Problem text={refusal.problem} />
              <button onClick={() => setRefusal(undefined)}>Dismiss</button>
            </div>
            {retry && <Columns {...retry} onFit={(settings) => open({ ...retry.job, settings })} />}
          </section>
        )}
        {fitted && <Result key={fitted.start} fitted={fitted} onOpen={open} />}
        {!fitted && !stage && !retry && <Welcome onFile={openFile} onExample={fetchFile} />}
      </main>
    </>
  );
}
