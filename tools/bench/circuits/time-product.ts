// The counterpart of peers/time_cirkit.py: times one image circuit in a fresh process, and prints seconds as JSON.
import { selectBackend } from '@tensorweave/backend';
import { compile } from '@tensorweave/circuits';
import { medianSeconds } from '../harness.js';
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

times.scoreRow = medianSeconds((call) => score(trained, row(call)), budget / 10);
times.adamStep = medianSeconds((call) => trained.adamStep(batch(call), { learningRate: 0.01 }), budget);
times.peakBytes = process.resourceUsage().maxRSS * 1024;
times.emStep = medianSeconds((call) => trained.emStep(batch(call), { pseudocount: 0.01, stepSize: 0.1 }), budget);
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
