// The webgpu engine against the CPU's, on whatever adapter there is.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { tf } from '@tensorweave/backend';
import { FusedModel } from '@tensorweave/circuit-core/internal';
import {
  type Circuit,
  compile,
  hiddenTreeCircuit,
  imageCircuit,
  type ImageCircuitOptions,
  multiply,
} from '@tensorweave/circuits';
import { TableModel } from '@tensorweave/tables';
import { GpuModel, openGpu } from '@tensorweave/webgpu/internal';
import { ROOT } from '../testing/root.js';
import { assertClose, assertFitsAlike, countCalls, fitted, rowsWithGaps, valuesOf } from './agreement.js';

const categorical = { type: 'categorical', categories: 5 } as const;
const image = (options: Partial<ImageCircuitOptions>): Circuit =>
  imageCircuit({ shape: [1, 2, 2], regionGraph: 'quad-graph', layer: 'cp', input: categorical, units: 3, ...options });
const tree = (variables: number, parentOf: (variable: number) => number, units = 3): Circuit =>
  hiddenTreeCircuit({
    parents: Array.from({ length: variables }, (_, v) => (v ? parentOf(v) : -1)),
    input: categorical,
    units,
  });
const EM = { method: 'em', batchSize: 16 } as const;
const ADAM = { method: 'adam', batchSize: 16, learningRate: 0.01 } as const;
const x = rowsWithGaps(37, 4);

// The circuits and steps with which the other targets are tested against float64.
for (const [layer, input, units, parameterization] of [
  ['cp', categorical, 1, 'softmax'],
  ['cp', categorical, 10, 'direct'],
  ['cp', categorical, 23, 'softmax'],
  ['cp', 'gaussian', 16, 'softmax'],
  ['cp-t', categorical, 32, 'softmax'],
  ['cp-t', 'gaussian', 37, 'softmax'],
  ['cp-t', categorical, 50, 'direct'],
  ['cp-t', categorical, 67, 'softmax'],
  ['tucker', 'gaussian', 5, 'softmax'],
  ['tucker', categorical, 17, 'softmax'],
  ['cp-t', 'binomial', 3, 'softmax'],
  ['cp-t', 'binomial', 3, 'direct'],
] as const) {
  test(`float64: ${layer}, ${JSON.stringify(input)}, ${units} units, ${parameterization}`, async () => {
    const cpu = new FusedModel(image({ layer, input, units, parameterization }));
    const exact = new FusedModel(cpu.toCircuit(), { simd: false });
    const gpu = await GpuModel.open(cpu);
    const rows = rowsWithGaps(11, 4);
    assertClose('scores', await gpu.logProb(rows), exact.logProb(rows), 3e-5);
    if (input !== 'gaussian')
      assertClose('marginals', (await gpu.marginals(rows)).data, exact.marginals(rows).data, 3e-5);
    const trainer = await gpu.trainer(rows, 11);
    for (const update of [
      { em: { pseudocount: 0.1, stepSize: 0.6 } },
      { adam: { learningRate: 1e-4, epsilon: 1e-2 } },
    ]) {
      await trainer.step(
        new Int32Array(11).map((_, row) => row),
        update.em ? { em: update.em } : { adam: update.adam },
      );
      const before = update.em ? exact.emStep(rows, update.em) : exact.adamStep(rows, update.adam);
      assertClose('score before', [(await trainer.settle()) / 11], [before], 3e-5);
      for (const id of cpu.circuit.tensors.keys()) assertClose(id, cpu.values(id), exact.values(id), 3e-5);
    }
    assert.equal(gpu.cpuRows, 0);
    for (const each of [trainer, gpu, cpu, exact]) each.dispose();
  });
}

for (const [name, circuit, rows] of [
  ['33 units', image({ units: 33 }), x],
  ['Gaussian Tucker', image({ layer: 'tucker', input: 'gaussian' }), x],
  ['a chain of 1,000', tree(1000, (v) => v - 1), rowsWithGaps(9, 1000)],
] as const) {
  test(`two epochs agree: ${name}`, async () => {
    const cpuSteps = await countCalls(FusedModel.prototype, 'adamStep', async () => {
      const emSteps = await countCalls(FusedModel.prototype, 'emStep', () => assertFitsAlike(circuit, rows, EM));
      assert.equal(emSteps, 2 * Math.ceil(rows.rows / 16), 'only the fused model steps on the CPU');
      await assertFitsAlike(circuit, rows, ADAM);
    });
    assert.equal(cpuSteps, 2 * Math.ceil(rows.rows / 16), 'only the fused model steps on the CPU');
  });
}

test('a circuit that is not normalised, with validation rows', async () => {
  const options = { ...ADAM, learningRate: 1e-3, valid: rowsWithGaps(5, 4, 2) };
  await assertFitsAlike(image({ parameterization: 'direct' }), x, options);
});

test('the CPU takes the rows and the steps that float32 cannot', async () => {
  const circuit = image({ input: 'gaussian' });
  const far = { ...x, data: x.data.with(4 * 20, 1e5) };
  await assertFitsAlike(circuit, far, ADAM);
  await assertFitsAlike(circuit, far, { ...EM, batchSize: 5 });
  using model = await compile(circuit, { engine: 'webgpu' });
  assertClose('scores', (await model.logProbAsync(far)).dataSync(), model.logProb(far).dataSync(), 1e-5);
  using discrete = await compile(image({}), { engine: 'webgpu' });
  await assert.rejects(discrete.logProbAsync(far), /row 20\b/i);
});

test('a product of circuits scores on the GPU, which says that it cannot train it', async () => {
  const factor = tree(4, () => 0, 2);
  using model = await compile(multiply(factor, factor), { engine: 'webgpu' });
  const expected = model.logProb(x).dataSync();
  const onCpu = await countCalls(FusedModel.prototype, 'logProb', async () =>
    assertClose('scores', (await model.logProbAsync(x)).dataSync(), expected, 1e-5),
  );
  assert.equal(onCpu, 0);
  await assert.rejects(model.fit(x), /The GPU cannot train this circuit: it has no update for the tensor .*'fused'/);
});

test('one seed gives the same bits, also when resumed', async () => {
  for (const options of [EM, ADAM]) {
    const saved: Uint8Array[] = [];
    const run = (more = {}): Promise<unknown> => fitted('webgpu', image({}), x, { ...options, ...more });
    const first = await run({ onCheckpoint: (bytes: Uint8Array) => saved.push(bytes) });
    assert.deepEqual(await run(), first);
    assert.deepEqual(await run({ resume: saved[0] }), first);
  }
});

test('a step is one submission, an epoch one reading, and dispatches follow the depth', async () => {
  const { device } = await openGpu();
  const pass = device.createCommandEncoder().beginComputePass();
  async function calls(
    owner: object,
    method: string,
    variables: number,
    depth: number,
    steps: number,
  ): Promise<number> {
    using model = await compile(
      tree(variables, (v) => (v < depth ? v - 1 : 0)),
      { engine: 'webgpu' },
    );
    const work = (): Promise<unknown> => model.fit(rowsWithGaps(steps, variables), { epochs: 1, batchSize: 1 });
    return await countCalls(Object.getPrototypeOf(owner), method, work);
  }
  assert.equal(await calls(device.queue, 'submit', 8, 3, 5), 5 + 1);
  const dispatches = (variables: number, depth: number): Promise<number> =>
    calls(pass, 'dispatchWorkgroups', variables, depth, 1);
  const shallow = await dispatches(8, 3);
  assert.equal(await dispatches(200, 3), shallow);
  assert.equal(await dispatches(8, 5), shallow + 2 * 3);
});

test('a small device splits the rows, and refuses a model that does not fit', async () => {
  const gpu = await openGpu();
  const { bufferLimit } = gpu;
  try {
    Object.assign(gpu, { bufferLimit: 2 ** 14 });
    await assertFitsAlike(
      tree(40, () => 0),
      rowsWithGaps(120, 40),
      { ...EM, batchSize: 60 },
    );
    await assert.rejects(compile(image({ units: 64 }), { engine: 'webgpu' }), /needs a buffer .* Use fewer units/);
  } finally {
    Object.assign(gpu, { bufferLimit });
  }
});

test('a lost device fails the fit, leaves the model as it was, and is replaced', async () => {
  using model = await compile(image({}), { engine: 'webgpu' });
  const [before, tensors] = [valuesOf(model), tf.memory().numTensors];
  const onProgress = async (): Promise<void> => (await openGpu()).device.destroy();
  await assert.rejects(model.fit(x, { ...ADAM, onProgress }), /The GPU was lost/);
  assert.deepEqual([valuesOf(model), tf.memory().numTensors], [before, tensors]);
  await model.fit(x, { ...ADAM, epochs: 2 });
  assert.deepEqual(valuesOf(model), (await fitted('webgpu', image({}), x, ADAM)).values);
  assertClose('scores', (await model.logProbAsync(x)).dataSync(), model.logProb(x).dataSync(), 1e-5);
});

test('a table model, and the command', async () => {
  const rows = Array.from({ length: 60 }, (_, i) => ({
    size: 'abc'[i % 3],
    price: i % 7 ? (i % 3) + (i % 5) / 8 : null,
  }));
  const options = { units: 3, epochs: 3, members: [] };
  const scores: ArrayLike<number>[] = [];
  for (const device of ['cpu', 'gpu'] as const) {
    const onDevice = await countCalls(GpuModel.prototype, 'expectedCounts', async () => {
      const model = await TableModel.fit(rows, { ...options, device });
      scores.push((await TableModel.fromBytes(model.toBytes())).score(rows));
    });
    assert.equal(onDevice > 0, device === 'gpu');
  }
  assertClose('scores', scores[1], scores[0], 1e-4);

  const folder = mkdtempSync(join(tmpdir(), 'tensorweave-'));
  const command = (args: string[], env = {}): string => {
    const bin = join(ROOT, 'packages/cli/bin/tensorweave.js');
    const { stdout, stderr } = spawnSync(process.execPath, [bin, ...args], { env: { ...process.env, ...env } });
    return `${stdout}${stderr}`;
  };
  try {
    const out = join(folder, 'penguins.model');
    const fit = [
      'fit',
      join(ROOT, 'examples/demo/data/penguins.csv'),
      '--out',
      out,
      '--device',
      'gpu',
      '--units',
      '2',
      '--epochs',
      '1',
    ];
    assert.match(command(fit), /Wrote/);
    assert.equal((await TableModel.fromBytes(readFileSync(out))).training.rows, 344);
    assert(command(['doctor']).includes(`WebGPU: ${(await openGpu()).adapter.name}`));
    if (process.env.VK_ICD_FILENAMES)
      assert.match(command(fit, { VK_ICD_FILENAMES: join(folder, 'none.json') }), /WebGPU found no adapter/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
