// Learns to give five jobs to five workers at the least cost, from examples alone. Each of the 25 labels says whether
// a worker gets a job. The same network is trained twice: with independent labels, and with the rules as its last layer.
// npm run build && node examples/dist/constrained-classifier.js
import * as tf from '@tensorflow/tfjs';
import { ops, selectBackend, tidy } from '@tensorweave/backend';
import { type Clauses, compile, logicCircuit } from '@tensorweave/circuits';
import { RandomStream } from '@tensorweave/host';
import { mlp, trainStep } from '@tensorweave/nn';
import { runAsScript } from './lib/script.js';

const SIZE = 5;
const LABELS = SIZE * SIZE;
const ROWS = 4096;
const BATCH = 128;
const EPOCHS = 30;
const ALL = Array.from({ length: SIZE }, (_, i) => i);

const exactlyOne = (literals: number[]): number[][] => [
  literals,
  ...literals.flatMap((a, i) => literals.slice(i + 1).map((b) => [-a, -b])),
];

/** Each worker has one job, and each job one worker. */
const RULES: Clauses = ALL.flatMap((i) => [
  ...exactlyOne(ALL.map((job) => i * SIZE + job + 1)),
  ...exactlyOne(ALL.map((worker) => worker * SIZE + i + 1)),
]);

const obeys = (labels: number[]): boolean =>
  RULES.every((clause) => clause.some((literal) => labels[Math.abs(literal) - 1] === Number(literal > 0)));

const orders = (jobs: number[]): number[][] =>
  jobs.length < 2 ? [jobs] : jobs.flatMap((job, i) => orders(jobs.toSpliced(i, 1)).map((rest) => [job, ...rest]));

/** Random costs, with the labels that trying every assignment finds. */
function examples(count: number, seed: number): { costs: number[][]; labels: number[][] } {
  const [stream, assignments] = [new RandomStream(seed), orders(ALL)];
  const costs = Array.from({ length: count }, () => Array.from({ length: LABELS }, () => stream.normal()));
  const labels = costs.map((cost) => {
    const totals = assignments.map((jobs) => jobs.reduce((sum, job, worker) => sum + cost[worker * SIZE + job], 0));
    return assignments[totals.indexOf(Math.min(...totals))].flatMap((chosen) =>
      ALL.map((job) => Number(job === chosen)),
    );
  });
  return { costs, labels };
}

type Outcome = Record<'exactMatches' | 'obeyRules', number>;

/** With no clauses the labels are independent, and the loss is the usual cross-entropy. */
async function trainClassifier(clauses: Clauses): Promise<Outcome> {
  const [train, test] = [examples(ROWS, 1), examples(1000, 2)];
  using rules = await compile(logicCircuit({ variables: LABELS, clauses }));
  const [network, optimizer] = [mlp([LABELS, 128, LABELS], { seed: 0 }), tf.train.adam(0.01)];
  const factors = (costs: number[][]): tf.Tensor => {
    const logits = network.apply(tf.tensor(costs)) as tf.Tensor;
    return ops.sigmoid(ops.stack([ops.neg(logits), logits], 2));
  };
  // The labels' weight, over that of all labels that obey the rules.
  const loss = (start: number): tf.Tensor => {
    const soft = factors(train.costs.slice(start, start + BATCH));
    return ops.sub(rules.logProb(null, { soft }), rules.logProb(train.labels.slice(start, start + BATCH), { soft }));
  };
  const step = trainStep(loss, { optimizer, params: [network] });
  for (let epoch = 0; epoch < EPOCHS; epoch++) {
    step.learningRate = 0.01 * (1 - epoch / EPOCHS);
    for (let start = 0; start < ROWS; start += BATCH) step(start);
  }

  const predictions = tidy(() => rules.mpe(null, { soft: factors(test.costs) }).arraySync());
  for (const part of [network, optimizer]) part.dispose();
  const share = (holds: (labels: number[], row: number) => boolean): number =>
    predictions.filter(holds).length / predictions.length;
  return { exactMatches: share((labels, row) => String(labels) === String(test.labels[row])), obeyRules: share(obeys) };
}

runAsScript(import.meta.url, async () => {
  await selectBackend();
  const [plain, constrained] = [await trainClassifier([]), await trainClassifier(RULES)];
  console.table({ plain, constrained });
  if (constrained.obeyRules < 1 || constrained.exactMatches <= plain.exactMatches) {
    console.error('The constrained network should obey every rule, and match more often.');
    process.exitCode = 1;
  }
});
