import type { ColumnSummary, Prediction } from '@tensorweave/tables/inference';
import { floats, KEEP_FLAG, texts, writeAnswers, type Answers } from '../answering.js';
import { UsageError, type Command } from '../command.js';
import { roundChance, roundMean } from '../layout.js';
import { openModel } from '../model.js';
import { MODEL_INPUT_FLAGS } from '../table-input.js';
import { checkOutput, OUTPUT_FLAGS } from '../table-output.js';

function describeReasons({ reasons = [] }: Prediction): string {
  const signed = (effect: number): string => `${effect < 0 ? '' : '+'}${Number(effect.toPrecision(3))}`;
  return reasons.map(({ column, value, effect }) => `${column}: ${value} (${signed(effect)})`).join(' / ');
}

function answersOf({ kind, categories }: ColumnSummary, told: readonly Prediction[]): Answers {
  const written = (field: 'prediction' | 'low' | 'high'): Answers[number] => [
    field,
    texts(told, (each) => String(each[field])),
  ];
  if (categories) {
    const ofCategory = (category: unknown): Answers[number] => [
      `probability_${category}`,
      floats(told, ({ probabilities }) => roundChance(probabilities![String(category)])),
    ];
    const best = floats(told, ({ probability }) => roundChance(probability!));
    return [written('prediction'), ['probability', best], ...categories.map(ofCategory)];
  }
  if (kind === 'date') return [written('prediction'), written('low'), written('high')];
  const rounded = (field: 'prediction' | 'low' | 'high'): Answers[number] => [
    field,
    floats(told, (each) => roundMean(Number(each[field]), (Number(each.high) - Number(each.low)) / 100)),
  ];
  return [rounded('prediction'), rounded('low'), rounded('high')];
}

const predict: Command = {
  summary: 'Predict one column for each row, as CSV',
  operands: ['MODEL', 'TABLE'],
  flags: {
    target: { value: 'COLUMN', help: 'the column to predict (default: the one that fit was given)' },
    level: { value: 'LEVEL', help: 'the chance that an interval holds the value (default: 0.9)' },
    reasons: { value: '[N]', help: 'list the N values that moved each answer most (default: 3)' },
    ...KEEP_FLAG,
    ...OUTPUT_FLAGS,
    ...MODEL_INPUT_FLAGS,
  },
  async run(args, terminal) {
    const [level, reasons] = [args.share('level'), args.text('reasons') === '' ? 3 : args.integer('reasons', 1)];
    checkOutput(args, { model: args.operands[0], table: args.operands[1] });
    const model = await openModel(args, terminal);
    const target = args.text('target') ?? model.training.target;
    if (target === undefined) throw new UsageError('say which column to predict, with --target COLUMN.');
    await writeAnswers(
      model,
      args,
      terminal,
      (table) => {
        const told = model.predict(table, { target, level, reasons });
        const answers = answersOf(
          model.columns.find(({ name }) => name === target)!,
          told,
        );
        return reasons ? [...answers, ['reasons', texts(told, describeReasons)]] : answers;
      },
      target,
    );
  },
};
export default predict;
