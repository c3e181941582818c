// The counterpart of peers/time_cirkit.py: times one image circuit in a fresh process, and prints seconds as JSON.
import { selectBackend } from '@tensorweave/backend';
import { compile } from '@tensorweave/circuits';
import { median, medianSeconds, secondsOf } from '../harness.js';
import { BATCH, batches, circuitOf, type ImageModel, score } from './images.js';

const [description, budget]: [ImageModel, number] = JSON.parse(process.argv[2]);
await selectBackend('wasm');
const [batch, row] = [batches(BATCH), batches(1)];

const start = performance.now();
const circuit = circuitOf(description);
const trained = await compile(circuit);
score(trained, row(0));
const times: Record<string, number> = {
  parameters: circuit.numParameters,
  compile: (performance.now() - start) / 1000,
};

times.scoreRow = medianSeconds((call) => score(trained, row(call)), budget);
const adamStep = (call: number): number => trained.adamStep(batch(call), { learningRate: 0.01 });
const emStep = (call: number): number => trained.emStep(batch(call), { pseudocount: 0.01, stepSize: 0.1 });
times.adamStep = medianSeconds(adamStep, budget);
times.peakBytes = process.resourceUsage().maxRSS * 1024;

// The two steps differ by less than the machine drifts, so they take turns.
emStep(0);
const turns = Array.from({ length: 7 }, (_, call) => [adamStep, emStep].map((step) => secondsOf(() => step(call))));
times.adamTurn = median(turns.map(([adam]) => adam));
times.emTurn = median(turns.map(([, em]) => em));
trained.dispose();

for (const [name, threads] of [
  ['scoreBatch', undefined],
  ['scoreBatchOneThread', 1],
] as const) {
  const model = await compile(circuit, { threads });
  times[name] = medianSeconds((call) => score(model, batch(call)), budget);
  model.dispose();
}
console.log(JSON.stringify(times));
