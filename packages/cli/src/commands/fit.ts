import { TableModel } from '@tensorweave/tables';
import { writeFileAtomic } from '@tensorweave/io/tables';
import type { Arguments, Command } from '../command.js';
import { checkDestination } from '../destination.js';
import { FIT_FLAGS, fitOptions, passesOver, summarise } from '../fitting.js';
import { showBytes } from '../layout.js';
import type { Communicator } from '../ranks.js';
import { inputPath } from '../pipes.js';
import { CSV_INPUT_FLAGS } from '../table-input.js';
import type { Terminal } from '../terminal.js';

const ranks = () => import('../ranks.js');

async function learn(args: Arguments, terminal: Terminal, group?: Communicator): Promise<void> {
  const started = performance.now();
  const [path, out, valid] = [args.operands[0], args.text('out')!, args.text('valid')];
  const options = { ...fitOptions(args, terminal), group };
  const writes = !group?.rank;
  if (writes) checkDestination(out, { table: path, 'validation table': valid });
  if (group) {
    const { assertSameTables, threadsPerRank } = await ranks();
    options.threads ??= threadsPerRank();
    await assertSameTables(group, { table: path, 'validation table': valid });
  }
  if (valid !== undefined) options.valid = passesOver(await inputPath(valid, terminal), args, terminal);
  const model = await TableModel.fit(passesOver(await inputPath(path, terminal), args, terminal), options);
  const bytes = model.toBytes();
  if (group) await (await ranks()).assertSameModel(group, bytes);
  if (writes) await writeFileAtomic(out, bytes);
  terminal.notice(summarise(model, (performance.now() - started) / 1000));
  terminal.notice(`Wrote ${out} (${showBytes(bytes.length)}).`);
}

const fit: Command = {
  summary: 'Learn a model of a table',
  operands: ['TABLE'],
  flags: {
    out: { value: 'MODEL', required: true, help: 'the model file to write' },
    valid: { value: 'TABLE', help: 'rows on which to choose the settings (default: some are held out)' },
    target: { value: 'COLUMN', help: 'a column to predict, for which members are then grown' },
    ...FIT_FLAGS,
    distributed: { help: 'share the work among the processes that mpiexec starts' },
    ...CSV_INPUT_FLAGS,
  },
  run: async (args, terminal) =>
    args.has('distributed')
      ? (await ranks()).onRanks(terminal, (group) => learn(args, terminal, group))
      : learn(args, terminal),
};
export default fit;
