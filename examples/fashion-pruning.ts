// Trains a hidden Chow-Liu tree on Fashion-MNIST, prunes and regrows it, and then prunes that to a fifth.
// npm run build && node examples/dist/fashion-pruning.js
import { compile, type CompiledCircuit, grow, prune } from '@tensorweave/circuits';
import { PIXELS } from './lib/fashion-mnist.js';
import { asRows, bitsOf, pixelParents, pixelTree, showEpoch, splitImages } from './lib/pixel-tree.js';

const PUBLISHED_BITS = 3.34;
const ONE_THREAD = { threads: 1 };

const { train, valid, test } = splitImages();
const watched = { valid: asRows(valid), onProgress: showEpoch };
const flowRows = asRows(train.subarray(0, 16_384 * PIXELS));

/** The time is the processor's, and the best of three. */
function measure(model: CompiledCircuit): { bits: number; sumWeights: number; scoringSeconds: number } {
  const runs = [1, 2, 3].map(() => {
    const [start, bits] = [process.cpuUsage(), bitsOf(model, test)];
    const { user, system } = process.cpuUsage(start);
    return { bits, seconds: (user + system) / 1e6 };
  });
  const weights = [...model.circuit.tensors.values()].filter(({ id }) => id.endsWith('.weight'));
  const sumWeights = weights.reduce((count, { shape }) => count + shape.reduce((a, b) => a * b), 0);
  return { bits: runs[0].bits, sumWeights, scoringSeconds: Math.min(...runs.map(({ seconds }) => seconds)) };
}

using first = await compile(pixelTree(pixelParents(train), 32), ONE_THREAD);
await first.fit(asRows(train), { epochs: 3, batchSize: 512, stepSize: [0.5, 0.1], pseudocount: 0.001, ...watched });

using half = await compile(await prune(first, flowRows, { keep: 0.5, ...ONE_THREAD }), ONE_THREAD);
using regrown = await compile(grow(half), ONE_THREAD);
await regrown.fit(asRows(train), { epochs: 6, batchSize: 2048, stepSize: [0.8, 0.05], pseudocount: 0.002, ...watched });

using fifth = await compile(await prune(regrown, flowRows, { keep: 0.2, ...ONE_THREAD }), ONE_THREAD);
const results = { first: measure(first), regrown: measure(regrown), fifth: measure(fifth) };
console.table(results);

if (!(results.regrown.bits <= PUBLISHED_BITS && results.fifth.bits < 1.01 * results.regrown.bits)) {
  console.error(`The regrown tree should reach ${PUBLISHED_BITS} bits, and a fifth of it lose under 1%.`);
  process.exitCode = 1;
}
