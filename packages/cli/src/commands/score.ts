import type { Anomaly, Outlier, TableModel } from '@tensorweave/tables/inference';
import type { Table } from '@tensorweave/host';
import { shorten } from '@tensorweave/host/internal';
import { floats, KEEP_FLAG, roundScore, texts, writeAnswers, type Answers } from '../answering.js';
import type { Command } from '../command.js';
import { openModel } from '../model.js';
import { MODEL_INPUT_FLAGS } from '../table-input.js';
import { checkOutput, OUTPUT_FLAGS } from '../table-output.js';

/** Fields with a higher probability than this are not worth naming. */
const SURPRISING = 0.05;

/** The circuit computes in float32, so further digits would be noise. */
const tidy = (logProb: number): number => Math.round(logProb * 1e6) / 1e6 + 0;

function describeSurprises({ fields }: Anomaly): string {
  const described = fields.map(({ column, value, expected }) => `${column}: ${value} (expected ${shorten(expected)})`);
  return described.join(' / ');
}

function describeDistances({ score, fields }: Outlier): string {
  if (score <= 1 - SURPRISING) return '';
  const described = fields
    .filter(({ value, typical }) => String(value) !== String(typical))
    .map(({ column, value, typical }) => `${column}: ${value} (typically ${shorten(typical)})`);
  return described.join(' / ');
}

function scoreColumns(model: TableModel, table: Table, anomaly: boolean): Answers {
  if (!anomaly) return [['log_prob', { type: 'float', values: model.score(table).map(tidy) }]];
  const anomalies = model.anomaly(table, { below: SURPRISING });
  return [
    ['log_prob', floats(anomalies, ({ logProb }) => tidy(logProb))],
    ['anomaly', floats(anomalies, ({ score }) => roundScore(score))],
    ['surprising_fields', texts(anomalies, describeSurprises)],
  ];
}

function outlierColumns(model: TableModel, table: Table): Answers {
  const outliers = model.outliers(table);
  return [
    ['outlier', floats(outliers, ({ score }) => roundScore(score))],
    ['distant_fields', texts(outliers, describeDistances)],
  ];
}

const score: Command = {
  summary: 'Give the log-density of each row, as CSV',
  operands: ['MODEL', 'TABLE'],
  flags: {
    anomaly: { help: 'add a 0-1 score for cells that do not fit their row, and the surprising fields' },
    outliers: { help: 'add a 0-1 score for rows that lie far from the others, and the distant fields' },
    ...KEEP_FLAG,
    ...OUTPUT_FLAGS,
    ...MODEL_INPUT_FLAGS,
  },
  async run(args, terminal) {
    checkOutput(args, { model: args.operands[0], table: args.operands[1] });
    const model = await openModel(args, terminal);
    await writeAnswers(model, args, terminal, (table) => [
      ...scoreColumns(model, table, args.has('anomaly')),
      ...(args.has('outliers') ? outlierColumns(model, table) : []),
    ]);
  },
};
export default score;
