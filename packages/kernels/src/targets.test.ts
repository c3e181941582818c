import fc from 'fast-check';
import { availableTargets, exp, F32x4, log, patch, type Target } from './index.js';

const GUARD = 12345.5;
// With TENSORWEAVE_TEST_GPU set, these tests run on the WebGPU adapter instead. Its results come later, hence each await.
const tested: Target[] = process.env.TENSORWEAVE_TEST_GPU
  ? [jest.requireActual('../../webgpu/src/testing/gpu-target.js').gpuTarget]
  : availableTargets();
const targets = tested.map((target) => [target.instructions, target] as const);

/** Hands out stretches of a memory that is otherwise full of `GUARD`, at addresses that are aligned to a float alone. */
class Arena {
  readonly memory = new WebAssembly.Memory({ initial: 64 });
  readonly floats = new Float32Array(this.memory.buffer);
  private used = 0;
  private seed = 1;

  reset() {
    this.floats.fill(GUARD, 0, this.used + 64);
    this.used = 0;
  }
  /** The index of the first of `count` random floats. */
  random(count: number) {
    const first = this.used + 17;
    this.floats.fill(GUARD, this.used, (this.used = first + count) + 64);
    for (let i = first; i < this.used; i++)
      this.floats[i] = (this.seed = (this.seed * 48271) % 2147483647) / 2 ** 30 - 1;
    return first;
  }
  snapshot = () => Float64Array.from(this.floats.subarray(0, this.used + 64));
  scratch = () => 2 ** 22 - 2 ** 16;
}

const arena = new Arena();

function expectMemory(expected: Float64Array, tolerance: number) {
  const close = (value: number, i: number) =>
    Object.is(value, arena.floats[i]) || Math.abs(value - arena.floats[i]) <= tolerance * Math.max(1, Math.abs(value));
  const wrong = expected.findIndex((value, i) => !close(value, i));
  expect(wrong < 0 ? 'equal' : `${arena.floats[wrong]} at ${wrong}, not ${expected[wrong]}`).toBe('equal');
}

/** The offset of each value of an index. */
const offsets = (axes, matrix: string): number[] =>
  axes.reduce(
    (all, axis) => all.flatMap((at) => Array.from({ length: axis.length }, (_, i) => at + i * (axis[matrix] ?? 0))),
    [0],
  );

async function checkProduct(target, product, sizes: number[], { hasBias = false, hasGate = false } = {}) {
  arena.reset();
  const { batch = [], rows, inner, columns, accumulate, activation } = product;
  const [a, b, out, gate, bias] = [...sizes, sizes[2], columns.length].map((size) => arena.random(size));
  const expected = arena.snapshot();
  const [aInner, bInner, aRows, outRows] = [
    offsets(inner, 'a'),
    offsets(inner, 'b'),
    offsets(rows, 'a'),
    offsets(rows, 'out'),
  ];
  const [aMembers, bMembers] = [offsets(batch, 'a'), offsets(batch, 'b')];
  offsets(batch, 'out').forEach((member, m) =>
    outRows.forEach((row, r) => {
      for (let j = 0; j < columns.length; j++) {
        const [at, left, right] = [member + row + j, a + aMembers[m] + aRows[r], b + bMembers[m] + j * columns.b];
        let sum = (accumulate ? expected[out + at] : 0) + (hasBias ? expected[bias + j] : 0);
        for (let i = 0; i < aInner.length; i++) sum += expected[left + aInner[i]] * expected[right + bInner[i]];
        if (activation) sum = Math.min(Math.max(sum, 0), activation === 'relu6' ? 6 : Infinity);
        expected[out + at] = hasGate && expected[gate + at] <= 0 ? 0 : sum;
      }
    }),
  );
  const optional = { bias: hasBias ? 4 * bias : undefined, gate: hasGate ? 4 * gate : undefined };
  await target.planProduct(product)(arena, { a: 4 * a, b: 4 * b, out: 4 * out, ...optional }, 3);
  expectMemory(expected, 3e-5);
}

describe.each(targets)('a matrix product with %s', (_, target) => {
  function check({ count, m, k, n, transposeA, transposeB, shareB, ...options }) {
    const product = {
      batch: [{ length: count, a: m * k, b: shareB ? 0 : k * n, out: m * (n + 1) }],
      rows: [{ length: m, a: transposeA ? 1 : k, out: n + 1 }],
      inner: [{ length: k, a: transposeA ? m : 1, b: transposeB ? 1 : n }],
      columns: { length: n, b: transposeB ? k : 1 },
      ...options,
    };
    return checkProduct(target, product, [count * m * k, count * k * n, count * m * (n + 1)], options);
  }
  const flags = ['transposeA', 'transposeB', 'shareB', 'accumulate', 'hasBias', 'hasGate'];
  const options = {
    ...Object.fromEntries(flags.map((flag) => [flag, fc.boolean()])),
    activation: fc.constantFrom(undefined, 'relu', 'relu6'),
  };

  it('matches float64 over odd sizes, and writes nothing else', () => {
    const sizes = { count: fc.nat(2), m: fc.nat(20), k: fc.nat(35), n: fc.nat(70) };
    return fc.assert(fc.asyncProperty(fc.record({ ...sizes, ...options }), check), { seed: 1, numRuns: 80 });
  });

  it('matches float64 across blocks and threads', () => {
    const sizes = { count: fc.constant(1), m: fc.constant(271), k: fc.constant(259), n: fc.constantFrom(17, 67) };
    return fc.assert(fc.asyncProperty(fc.record({ ...sizes, ...options }), check), { seed: 2, numRuns: 3 });
  });

  it('convolves, with a stride and a dilation', () => {
    const [side, channels, filters] = [11, 3, 5];
    const rows = [
      { length: 2, a: side * side * channels, out: 16 * filters },
      { length: 4, a: 2 * side * channels, out: 4 * filters },
      { length: 4, a: 2 * channels, out: filters },
    ];
    const inner = [
      { length: 3, a: 2 * side * channels, b: 3 * channels * filters },
      { length: 3, a: 2 * channels, b: channels * filters },
      { length: channels, a: 1, b: filters },
    ];
    const sizes = [2 * side * side * channels, 9 * channels * filters, 32 * filters];
    return checkProduct(target, { rows, inner, columns: { length: filters, b: 1 } }, sizes);
  });

  it.each(['a', 'b', 'out', 'bias', 'gate'])('refuses %s where it passes the end of the memory', (name) => {
    const product = {
      rows: [{ length: 2, a: 2, out: 2 }],
      inner: [{ length: 2, a: 1, b: 2 }],
      columns: { length: 2, b: 1 },
    };
    const addresses = { a: 0, b: 16, out: 32, [name]: arena.memory.buffer.byteLength - 4 };
    expect(() => target.planProduct(product)(arena, addresses)).toThrow(/out of bounds/);
  });
});

// Without the addon no target runs loops, and jest refuses an empty table.
const looping = targets.filter(([, target]) => target.loop);
const describeLoops = looping.length > 0 ? describe.each(looping) : () => {};

describeLoops('a loop with %s', (_, target) => {
  const float = { element: 'float32' } as const;
  const REDUCERS = { sum: [0, (a, b) => a + b], max: [-Infinity, Math.max], min: [Infinity, Math.min] } as const;
  const plan = target.loop!((inputs) => {
    const [x, y, z] = inputs as F32x4[];
    const value = patch(exp(x).mul(y).add(z), x.gt(0.99), () => log(x.add(y.abs())));
    return [value, value.mul(z)];
  });
  const reference = (x, y, z) => (x > Math.fround(0.99) ? Math.log(x + Math.abs(y)) : Math.exp(x) * y + z);

  /** `moves` says, for three inputs and a reduction, which axes each has. */
  async function check(lengths: number[], moves: boolean[][], reduce: keyof typeof REDUCERS) {
    arena.reset();
    const ports = [...moves.slice(0, 3), lengths.map(() => true), moves[3]].map((has) => {
      const sizeFrom = (axis: number) =>
        lengths.reduce((size, length, i) => size * (i >= axis && has[i] ? length : 1), 1);
      const axes = lengths.map((length, i) => ({ length, step: has[i] ? sizeFrom(i + 1) : 0 }));
      return { axes, size: sizeFrom(0), start: arena.random(sizeFrom(0)), at: offsets(axes, 'step') };
    });
    const [identity, combine] = REDUCERS[reduce];
    arena.floats.fill(identity, ports[4].start, ports[4].start + ports[4].size);
    const [before, expected] = [arena.floats.slice(0, ports[4].start + ports[4].size), arena.snapshot()];
    ports[3].at.forEach((_, i) => {
      const [x, y, z, out, total] = ports.map(({ start, at }) => start + at[i]);
      expected[out] = reference(expected[x], expected[y], expected[z]);
      expected[total] = combine(expected[total], expected[out] * expected[z]);
    });
    const steps = lengths.map((_, level) => ports.map(({ axes }) => 4 * axes[level].step));
    const run = plan({ inputs: [float, float, float], outputs: [float, { ...float, reduce }], lengths, steps });
    const addresses = ports.map(({ start }) => 4 * start);
    const resultOn = async (threads: number) => {
      arena.floats.set(before);
      await run(arena.memory, addresses, threads);
      return arena.snapshot();
    };
    const [alone, shared] = [await resultOn(1), await resultOn(3)];
    expectMemory(expected, 2e-4);
    expect(alone.every((value, i) => value === shared[i])).toBe(true);
  }

  it.each([
    ['small', fc.array(fc.integer({ min: 1, max: 19 }), { minLength: 1, maxLength: 3 }), 100],
    ['large', fc.constantFrom([20_011], [7, 3001], [3001, 7], [41, 5, 101]), 16],
  ])('matches float64 over %s broadcasts and reductions, on any number of threads', (_, lengths, numRuns) => {
    const moves = fc.array(fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }), { minLength: 4, maxLength: 4 });
    return fc.assert(fc.asyncProperty(lengths, moves, fc.constantFrom('sum', 'max', 'min'), check), {
      seed: 3,
      numRuns,
    });
  });

  it('reads and writes bools, and counts positions', async () => {
    const bytes = new Uint8Array(arena.memory.buffer, 0, 80).fill(9);
    bytes.set(Array.from({ length: 37 }, (_, i) => (i % 3 ? 1 : 0)));
    const run = target.loop!(([flag, position]: any[]) => [flag.and(position.and(1).eq(0))])({
      inputs: [{ element: 'bool' }, { element: 'position' }],
      outputs: [{ element: 'bool' }],
      lengths: [37],
      steps: [[1, 4, 1]],
    });
    await run(arena.memory, [0, 4, 40]);
    expect([...bytes.subarray(40, 78)]).toEqual([...Array.from({ length: 37 }, (_, i) => (i % 3 && i % 2 ? 1 : 0)), 9]);
  });

  it('refuses a port that passes the end of the memory', () => {
    const run = target.loop!(([x]) => [x])({ inputs: [float], outputs: [float], lengths: [2], steps: [[4, 4]] });
    const last = arena.memory.buffer.byteLength - 4;
    expect(() => run(arena.memory, [last, 0])).toThrow(/out of bounds/);
    expect(() => run(arena.memory, [0, last])).toThrow(/out of bounds/);
  });
});
