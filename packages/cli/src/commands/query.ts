import type { Answer } from '@tensorweave/tables/inference';
import { Table } from '@tensorweave/host';
import { UsageError, type Command } from '../command.js';
import { EVIDENCE_FLAGS, evidenceOf } from '../evidence.js';
import { roundChance, roundMean } from '../layout.js';
import { openModel, UNSEEN_FLAG } from '../model.js';
import { ESCAPE_FLAG, writeCsv } from '../table-output.js';

function levelOf(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new UsageError(`--quantile must be a level from 0 to 1, but is "${text}".`);
}

function tableOf(column: string, answer: Answer): Table {
  const entries: [string, number | string][] = answer.probabilities
    ? Object.entries(answer.probabilities)
        .sort((a, b) => b[1] - a[1])
        .map(([category, probability]) => [category, roundChance(probability)])
    : [
        ['mean', typeof answer.mean === 'number' ? roundMean(answer.mean, answer.stddev) : answer.mean],
        [answer.kind === 'date' ? 'stddev_days' : 'stddev', Number(answer.stddev.toPrecision(5))],
        ...Object.entries<number | string>(answer.quantiles)
          .sort((a, b) => Number(a[0]) - Number(b[0]))
          .map(([level, value]): [string, number | string] => [`quantile_${level}`, value]),
      ];
  const names = answer.probabilities
    ? [column === 'probability' ? 'category' : column, 'probability']
    : ['statistic', 'value'];
  return new Table(names.map((name, side) => [name, entries.map((entry) => String(entry[side]))] as const));
}

const query: Command = {
  summary: 'Give the distribution of one column, as CSV',
  operands: ['MODEL', 'COLUMN'],
  flags: {
    ...EVIDENCE_FLAGS,
    quantile: { value: 'LEVEL', repeats: true, help: 'from 0 to 1 (default: 0.05, 0.25, 0.5, 0.75 and 0.95)' },
    json: { help: 'print JSON, with every digit and the bins of a number' },
    ...UNSEEN_FLAG,
    ...ESCAPE_FLAG,
  },
  async run(args, terminal) {
    const quantiles = args.has('quantile') ? args.list('quantile').map(levelOf) : undefined;
    const [model, column] = [await openModel(args, terminal), args.operands[1]];
    const { given, where } = evidenceOf(args, model);
    if (Object.hasOwn(given, column)) throw new UsageError(`"${column}" is both asked about and given.`);
    const answer = model.query(column, { given, where, quantiles });
    if (args.has('json')) return terminal.write(`${JSON.stringify(answer)}\n`);
    await writeCsv([tableOf(column, answer)], args, terminal);
  },
};
export default query;
