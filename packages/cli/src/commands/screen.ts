import { TableModel } from '@tensorweave/tables';
import { screen as oddestOf, type OddRow } from '@tensorweave/tables/report';
import { Table, type Cell } from '@tensorweave/host';
import { besideKept, floats, KEEP_FLAG, roundScore, texts } from '../answering.js';
import { type Arguments, type Command, UsageError } from '../command.js';
import { FIT_FLAGS, fitOptions, passesOver, summarise } from '../fitting.js';
import { counted } from '../layout.js';
import { openModel } from '../model.js';
import { inputPath } from '../pipes.js';
import { CSV_INPUT_FLAGS, readForModel } from '../table-input.js';
import { checkOutput, OUTPUT_FLAGS, writeCsv } from '../table-output.js';
import type { Terminal } from '../terminal.js';

interface Listed extends OddRow {
  readonly line?: number;
  readonly kept: readonly Cell[];
}

async function fitted(path: string, args: Arguments, terminal: Terminal): Promise<TableModel> {
  const started = performance.now();
  // Neither score asks the further members, so they would only take time.
  const model = await TableModel.fit(passesOver(path, args, terminal), { ...fitOptions(args, terminal), members: [] });
  terminal.notice(summarise(model, (performance.now() - started) / 1000));
  return model;
}

function tableOf(oddest: readonly Listed[], args: Arguments): Table {
  const kept = [...new Set(args.list('keep'))].map((name, i) => [name, oddest.map((each) => each.kept[i])] as const);
  return besideKept(new Table(kept, { numRows: oddest.length }), args, [
    ['row', oddest.map(({ row }) => row + 1)],
    ...(oddest[0].line === undefined ? [] : [['line', oddest.map(({ line }) => line!)] as const]),
    ['anomaly', floats(oddest, ({ anomaly }) => roundScore(anomaly))],
    ['outlier', floats(oddest, ({ outlier }) => roundScore(outlier))],
    ['reason', texts(oddest, ({ reason }) => reason)],
  ]);
}

const screen: Command = {
  summary: 'List the oddest rows of a table with reasons, as CSV',
  operands: ['TABLE'],
  flags: {
    top: { value: 'N', help: 'how many rows (default: 20)' },
    model: { value: 'MODEL', help: 'the model that judges them (default: one is fitted to the table)' },
    ...KEEP_FLAG,
    ...OUTPUT_FLAGS,
    ...FIT_FLAGS,
    ...CSV_INPUT_FLAGS,
  },
  async run(args, terminal) {
    const [top, stored] = [args.integer('top', 1) ?? 20, args.text('model')];
    const idle = Object.keys(FIT_FLAGS).find((flag) => args.has(flag) && !['missing', 'threads'].includes(flag));
    if (idle && stored !== undefined) throw new UsageError(`--${idle} is for fitting. Leave it out, or else --model.`);
    checkOutput(args, { table: args.operands[0], model: stored });
    const path = await inputPath(args.operands[0], terminal);
    const model = await (stored === undefined ? fitted(path, args, terminal) : openModel(args, terminal, stored));
    let [oddest, rows] = [[] as Listed[], 0];
    for await (const table of readForModel(path, args, model, terminal)) {
      const kept = table.select([...new Set(args.list('keep'))]);
      const found = oddestOf(model, table, { top }).map((each) => ({
        ...each,
        row: rows + each.row,
        line: table.origin?.lines?.[each.row],
        kept: kept.names.map((name) => kept.cell(each.row, name)),
      }));
      oddest = [...oddest, ...found].sort((a, b) => b.score - a.score).slice(0, top);
      rows += table.numRows;
    }
    await writeCsv([tableOf(oddest, args)], args, terminal);
    terminal.notice(
      `Listed ${oddest.length} of ${counted(rows, 'row')}. In a clean table, about 1% pass 0.99 on each score.`,
    );
  },
};
export default screen;
