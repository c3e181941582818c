// Trains a hidden Chow-Liu tree on Fashion-MNIST twice: plain by EM, and as an integral circuit of the same size.
// npm run build && node examples/dist/fashion-integral.js [--epochs N] [--threads N]
import { parseArgs } from 'node:util';
import { compile, compileIntegral, hiddenTreeCircuit } from '@tensorweave/circuits';
import { asRows, bitsOf, LEVELS, pixelParents, pixelTree, showEpoch, splitImages } from './lib/pixel-tree.js';

const UNITS = 32;

const { values: flags } = parseArgs({
  options: { epochs: { type: 'string', default: '5' }, threads: { type: 'string' } },
});
const [epochs, threads] = [Number(flags.epochs), flags.threads === undefined ? undefined : Number(flags.threads)];
const { train, valid, test } = splitImages();
const [parents, run] = [pixelParents(train), { epochs, valid: asRows(valid), onProgress: showEpoch }];

using plain = await compile(pixelTree(parents, UNITS), { threads });
await plain.fit(asRows(train), { batchSize: 512, stepSize: [0.5, 0.02], pseudocount: 0.001, ...run });

const template = (units: number) =>
  hiddenTreeCircuit({ parents, units, input: { type: 'categorical', categories: LEVELS } });
using integral = await compileIntegral(template, { points: UNITS, hidden: 224, shareInputs: true, threads });
await integral.fit(asRows(train), { batchSize: 128, learningRate: [0.012, 0.0002], ...run });
using finer = await compile(integral.toCircuit({ points: 2 * UNITS }), { threads });

console.table({
  plain: { bits: bitsOf(plain, test), trained: plain.circuit.numParameters },
  integral: { bits: bitsOf(integral, test), trained: integral.numParameters },
  'integral, at twice the points': { bits: bitsOf(finer, test), trained: integral.numParameters },
});
