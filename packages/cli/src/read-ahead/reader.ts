// The reading thread.
import { on } from 'node:events';
import { parentPort } from 'node:worker_threads';
import { readBatches } from '@tensorweave/io/tables';
import { pack, type Reply, type Request } from './messages.js';

/** The most tables that wait to be taken. */
const AHEAD = 4;

async function serve({ path, options, port }: Request): Promise<void> {
  const reply = (message: Reply, buffers?: ArrayBuffer[]): void => port.postMessage(message, buffers);
  const taken = on(port, 'message', { close: ['close'] });
  let sent = 0;
  try {
    for await (const batch of readBatches(path, {
      ...options,
      onNotice: (message) => reply({ kind: 'notice', message }),
      onProgress: (fraction) => reply({ kind: 'progress', fraction }),
    })) {
      const table = pack(batch);
      const buffers = table.columns.map(([, { values }]) => values.buffer as ArrayBuffer);
      reply({ kind: 'table', table }, buffers);
      if (++sent >= AHEAD && (await taken.next()).done) return;
    }
    reply({ kind: 'end' });
  } catch (error) {
    reply({ kind: 'error', error });
  }
}

parentPort!.on('message', serve);
