import { once } from 'node:events';
import { cpSync, statSync } from 'node:fs';
import { InputError } from '@tensorweave/host/internal';
import { UsageError, type Command } from '../command.js';
import { pageFolder, servePage } from '../page-server.js';

const [MOST_PORT, MOST_BYTES] = [65_535, 100e6];

function checkFile(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new InputError(`${path}: ${stats ? 'it is not a file' : 'there is no such file'}.`);
  if (stats.size > MOST_BYTES) throw new InputError(`${path}: it is over the page's 100 MB. Use "tensorweave fit".`);
}

const ui: Command = {
  summary: 'Do these jobs on a page in your browser',
  operands: ['[FILE]'],
  flags: {
    port: { value: 'N', help: 'default: any that is free' },
    out: { value: 'FOLDER', help: 'write the page as static files for any host, and serve nothing' },
  },
  async run(args, terminal) {
    const [[file], port, out] = [args.operands, args.integer('port', 0) ?? 0, args.text('out')];
    if (port > MOST_PORT) throw new UsageError(`--port must be at most ${MOST_PORT}, but is ${port}.`);
    if (out !== undefined) {
      if (file !== undefined) throw new UsageError('--out writes the page alone. Leave out FILE.');
      cpSync(pageFolder(), out, { recursive: true });
      return terminal.notice(`Wrote the page to ${out}.`);
    }
    if (file !== undefined) checkFile(file);
    const { url, server } = await servePage(port, file);
    await terminal.write(`Open ${url} in a browser. Ctrl-C stops.\n`);
    await once(server, 'close');
  },
};
export default ui;
