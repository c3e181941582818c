// The engine's tiled product, job table and printer of formulas, behind the interface that the kernels' common tests use.
// The memory goes to the device twice: kernels read it as `rows`, and write it as `slots`, which comes back.
import { F32x4, I32x4, type LoopBody, type LoopNest, type MatrixProduct } from '@tensorweave/kernels';
import { openGpu, Usage } from '../device.js';
import { Jobs, Program } from '../jobs.js';
import { tiledProduct } from '../wgsl/dense.js';
import { BUFFERS, type Kernel, NONE, TILE_INTEGERS, unitKernel } from '../wgsl/kernel.js';
import { printWgsl } from '../wgsl/print.js';

// Jest cannot import Dawn itself.
const dawn = (globalThis as any).requireNatively('webgpu');
Object.defineProperty(globalThis, 'navigator', { value: { gpu: dawn.create([]) } });

const kernels = new Map<string, Kernel>();
const kernelFor = (key: string, make: () => Kernel) => kernels.get(key) ?? kernels.set(key, make()).get(key)!;

/** The words past the last operand that also make the trip, so that a stray write shows. */
const MARGIN = 64;

function run(memory: WebAssembly.Memory, endByte: number, jobs: Jobs, rows = 0): Promise<void> {
  if (endByte > memory.buffer.byteLength) throw new RangeError('An operand is out of bounds.');
  const words = new Uint32Array(memory.buffer).subarray(0, Math.ceil(endByte / 4) + MARGIN);
  return openGpu().then(async (gpu) => {
    const { device, layout } = gpu;
    const filled = (data: Uint32Array, usage?: number) => {
      const buffer = gpu.buffer(data.length, usage);
      device.queue.writeBuffer(buffer, 0, data.slice());
      return buffer;
    };
    const starts = jobs.dispatches.map((dispatch) => jobs.addList(dispatch.jobs));
    const contents = { plan: Uint32Array.from(jobs.words), rows: words, slots: words };
    const storage = BUFFERS.map((name) => filled(contents[name] ?? new Uint32Array(4)));
    const tile = new Uint32Array(64).with(TILE_INTEGERS.indexOf('rows'), rows);
    const done = gpu.checked(() => {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      for (const { kernel, index, jobs: own, sizes } of jobs.dispatches) {
        const uniforms = [Uint32Array.of(starts[index], own.length), tile].map((data) => filled(data, Usage.uniform));
        const entries = [...storage, ...uniforms].map((buffer, binding) => ({ binding, resource: { buffer } }));
        pass.setPipeline(gpu.pipeline(kernel));
        pass.setBindGroup(0, device.createBindGroup({ layout, entries }), [0, 0]);
        pass.dispatchWorkgroups(kernel.workgroups([...sizes.values()][0], rows), own.length);
      }
      pass.end();
      device.queue.submit([encoder.finish()]);
    });
    const [result] = await gpu.read([{ buffer: storage[BUFFERS.indexOf('slots')], words: words.length }], [done]);
    words.set(new Uint32Array(result));
    for (const buffer of storage) buffer.destroy();
  });
}

const offsets = (axes, matrix: string): number[] =>
  axes.reduce(
    (all, axis) => all.flatMap((at) => Array.from({ length: axis.length }, (_, i) => at + i * (axis[matrix] ?? 0))),
    [0],
  );

const PRODUCT_FIELDS = ['aRows', 'outRows', 'aInner', 'bInner', 'bColumn', 'old', 'bias', 'gate', 'activation'];

const stridedProduct = (aFast, bFast) =>
  tiledProduct('stridedProduct', PRODUCT_FIELDS, {
    down: 'rows',
    across: 'units',
    left: { code: 'entry = bitcast<f32>(rows[input + plan[aRows + row] + plan[aInner + i]]);', fast: aFast },
    right: { code: 'entry = bitcast<f32>(rows[matrix + plan[bInner + i] + k * bColumn]);', fast: bFast },
    finish: /* wgsl */ `
    let at = plan[outRows + row] + k;
    var sum = total;
    if (old != NONE) { sum += bitcast<f32>(rows[old + at]); }
    if (bias != NONE) { sum += bitcast<f32>(rows[bias + k]); }
    if (activation > 0) { sum = max(sum, 0); }
    if (activation > 1) { sum = min(sum, 6); }
    if (gate != NONE && bitcast<f32>(rows[gate + at]) <= 0) { sum = 0; }
    atomicStore(&slots[out + at], bitcast<u32>(sum));`,
  });

function planProduct({ batch = [], rows, inner, columns, accumulate, activation }: MatrixProduct) {
  const [aFast, bFast] = [inner.at(-1)!.a === 1 ? 'inputs' : 'rows', columns.b === 1 ? 'units' : 'inputs'];
  const kernel = kernelFor(`${aFast} ${bFast}`, () => stridedProduct(aFast, bFast));
  const lists = [offsets(rows, 'a'), offsets(rows, 'out'), offsets(inner, 'a'), offsets(inner, 'b')];
  const [aMembers, bMembers, outMembers] = ['a', 'b', 'out'].map((matrix) => offsets(batch, matrix));
  const span = (matrix: string, columnStep: number): number =>
    [...batch, ...rows, ...inner].reduce(
      (last, axis) => last + Math.max(0, axis.length - 1) * (axis[matrix] ?? 0),
      Math.max(0, columns.length - 1) * columnStep + 1,
    );
  const spans = { a: span('a', 0), b: span('b', columns.b), out: span('out', 1), gate: span('out', 1) };

  return ({ memory }, addresses) => {
    const jobs = new Jobs();
    const [program, [aRows, outRows, aInner, bInner]] = [new Program(jobs), lists.map((list) => jobs.addList(list))];
    const word = (name: string, offset = 0) => (addresses[name] === undefined ? NONE : addresses[name] / 4 + offset);
    outMembers.forEach((member, m) =>
      program.add(0, kernel, {
        ...{ units: columns.length, inputs: lists[2].length, aRows, outRows, aInner, bInner, bColumn: columns.b },
        ...{ input: word('a', aMembers[m]), matrix: word('b', bMembers[m]), out: word('out', member), tops: NONE },
        ...{ old: accumulate ? word('out', member) : NONE, bias: word('bias'), gate: word('gate', member) },
        activation: [undefined, 'relu', 'relu6'].indexOf(activation),
      }),
    );
    const ends = Object.entries({ ...spans, bias: columns.length }).map(([name, n]) => (addresses[name] ?? 0) + 4 * n);
    return run(memory, Math.max(...ends), jobs, lists[0].length);
  };
}

const LOADS = {
  float32: (at) => `bitcast<f32>(rows[${at} / 4])`,
  int32: (at) => `rows[${at} / 4]`,
  bool: (at) => `select(0u, NONE, extractBits(rows[${at} / 4], ${at} % 4 * 8, 8) != 0)`,
  position: (at) => `${at} / 4`,
};
const STORE_WORD = 'atomicStore(&slots[at / 4], bitcast<u32>(total));';
const STORE_BYTE =
  'atomicAnd(&slots[at / 4], ~(255u << (at % 4 * 8))); atomicOr(&slots[at / 4], (total & 1) << (at % 4 * 8));';
/** A long sum is added up in runs of this many, to keep its precision. */
const RUN = 128;

/** A thread for each element of one output, which takes its `terms` in order. */
function loopKernel(formula: string, { inputs, outputs }: LoopNest, output: number): Kernel {
  const [ports, { element, reduce }] = [inputs.length + outputs.length, outputs[output]];
  const address = (port: number, term: string) => `address(list, listEnd, ${port}, k * terms + ${term})`;
  const value = (term: string) =>
    `body(${inputs.map((input, port) => LOADS[input.element](address(port, term)))}).output${output}`;
  const join = (a: string, b: string) => (reduce === 'sum' ? `${a} + ${b}` : `${reduce}(${a}, ${b})`);
  const reduced = /* wgsl */ `
  var total = ${LOADS.float32('at')};
  var part = 0.0;
  for (var j = 0u; j < terms; j++) {
    let value = ${value('j')};
    part = select(${join('part', 'value')}, value, j % ${RUN} == 0);
    if ((j + 1) % ${RUN} == 0 || j + 1 == terms) { total = ${join('total', 'part')}; }
  }`;
  const body = `let at = ${address(inputs.length + output, '0')};
  ${reduce ? reduced : `let total = ${value('0')};`}
  ${element === 'bool' ? STORE_BYTE : STORE_WORD}`;
  const declarations = /* wgsl */ `${formula}
/** The list has each port's address, and then from the innermost axis on, its length and each port's step. */
fn address(list: u32, listEnd: u32, port: u32, index: u32) -> u32 {
  var at = plan[list + port];
  var rest = index;
  for (var i = list + ${ports}; i < listEnd; i += ${ports + 1}) {
    at += rest % plan[i] * plan[i + 1 + port];
    rest /= plan[i];
  }
  return at;
}`;
  return unitKernel('loop', ['terms'], body, declarations);
}

const loop = (body: LoopBody) => (nest: LoopNest) => {
  const { inputs, outputs, lengths, steps } = nest;
  const formula = printWgsl(
    'body',
    inputs.map(({ element }) => (element === 'float32' ? F32x4 : I32x4)),
    (...values) => Object.fromEntries(body(values).map((value, i) => [`output${i}`, value])),
  );
  const axes = lengths.map((length, level) => [length, ...steps[level]]).reverse();
  const size = (some: number[][]) => some.reduce((product, [length]) => product * length, 1);

  return (memory: WebAssembly.Memory, addresses: readonly number[]) => {
    const jobs = new Jobs();
    const program = new Program(jobs);
    outputs.forEach((port, output) => {
      const stays = (axis: number[]) => axis[1 + inputs.length + output] === 0;
      const [folded, kept] = [axes.filter(stays), axes.filter((axis) => !stays(axis))];
      const kernel = kernelFor(JSON.stringify([formula, inputs, port, output]), () =>
        loopKernel(formula, nest, output),
      );
      const list = [addresses, ...folded, ...kept].flat();
      program.add(output, kernel, { units: size(kept), terms: size(folded) }, list);
    });
    const ends = [...inputs, ...outputs].map(({ element }, port) =>
      axes.reduce((end, axis) => end + (axis[0] - 1) * axis[1 + port], addresses[port] + (element === 'bool' ? 1 : 4)),
    );
    return run(memory, Math.max(...ends), jobs);
  };
};

export const gpuTarget = { instructions: 'WebGPU', planProduct, loop };
