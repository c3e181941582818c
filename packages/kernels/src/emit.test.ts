import { random } from '@tensorweave/host';
import fc from 'fast-check';
import * as k from './index.js';

const { F32, F32x4, F64, I32, I32x4, KernelModule, kernel, loop } = k;
const heap = k.getHeap();

/** Runs `write` on each group of four of every input, through the heap. */
function lanewise(write, ...inputs: ArrayLike<number>[]) {
  const count = inputs[0].length;
  const [out, ...addresses] = [inputs[0], ...inputs].map(() => heap.allocate(4 * count + 16));
  inputs.forEach((input, i) => heap.f32.set(input, addresses[i] / 4));
  const map = kernel({}, () =>
    loop(0, 4 * count, 16, (at) => write(...addresses.map((address) => F32x4.load(at, address))).store(at, out)),
  );
  new KernelModule({ map }).run.map();
  const result = [...heap.floats(out, count)];
  [out, ...addresses].forEach((address) => heap.free(address));
  return result;
}

const floats = (seed) => fc.sample(fc.float(), { seed, numRuns: 200 });
const integers = (seed) => fc.sample(fc.integer({ min: -4000, max: 4000 }), { seed, numRuns: 200 });

const FLOAT_OPERATIONS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  min: Math.min,
  max: Math.max,
  abs: Math.abs,
  neg: (a) => -a,
  sqrt: Math.sqrt,
  floor: Math.floor,
  ceil: Math.ceil,
};
const COMPARISONS = {
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  gt: (a, b) => a > b,
  le: (a, b) => a <= b,
  ge: (a, b) => a >= b,
};
const INTEGER_OPERATIONS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: Math.imul,
  min: Math.min,
  max: Math.max,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

/** Applies a scalar operation to each lane in turn. */
const byLane = (write) => (a, b) =>
  ([0, 1, 2, 3] as const).reduce((out, lane) => out.withLane(lane, write(a.lane(lane), b.lane(lane))), F32x4.of(0));

describe('every operation equals its JavaScript counterpart', () => {
  const [a, b] = [
    [...floats(1), 1, NaN, 2, 0],
    [...floats(2), 1, 1, NaN, 0],
  ];
  const expected = (f, x = a, y = b) => x.map((value, i) => Math.fround(Number(f(value, y[i]))));

  it.each(Object.entries(FLOAT_OPERATIONS))('float %s', (name, f) => {
    expect(lanewise((x, y) => x[name](y), a, b)).toEqual(expected(f));
    expect(
      lanewise(
        byLane((x, y) => x[name](y)),
        a,
        b,
      ),
    ).toEqual(expected(f));
    expect(
      lanewise(
        byLane((x, y) => x.toF64()[name](y.toF64()).toF32()),
        a,
        b,
      ),
    ).toEqual(expected(f));
  });

  it.each(Object.entries(COMPARISONS))('comparison %s', (name, f) => {
    expect(lanewise((x, y) => x[name](y).select(F32x4.of(1), 0), a, b)).toEqual(expected(f));
    expect(
      lanewise(
        byLane((x, y) => x[name](y).select(F32.of(1), 0)),
        a,
        b,
      ),
    ).toEqual(expected(f));
    expect(
      lanewise(
        byLane((x, y) => x.toF64()[name](y.toF64()).toF32()),
        a,
        b,
      ),
    ).toEqual(expected(f));
    const [i, j] = [integers(3), integers(4).fill(0, 0, 50)];
    expect(lanewise((x, y) => x.toI32x4()[name](y.toI32x4()).abs().toF32x4(), i, j)).toEqual(expected(f, i, j));
    expect(
      lanewise(
        byLane((x, y) => x.toI32()[name](y.toI32()).toF32()),
        i,
        j,
      ),
    ).toEqual(expected(f, i, j));
  });

  it.each(Object.entries(INTEGER_OPERATIONS))('integer %s', (name, f) => {
    const [i, j] = [integers(3), integers(4)];
    expect(lanewise((x, y) => x.toI32x4()[name](y.toI32x4()).toF32x4(), i, j)).toEqual(expected(f, i, j));
    expect(
      lanewise(
        byLane((x, y) => x.toI32()[name](y.toI32()).toF32()),
        i,
        j,
      ),
    ).toEqual(expected(f, i, j));
  });

  it('shuffles, reduces and multiplies-and-adds lanes', () => {
    const [x, y] = [
      [1, 2, 3, 4],
      [5, 6, 7, 8],
    ];
    expect(lanewise((p, q) => p.shuffle([3, 4, 0, 7], q), x, y)).toEqual([4, 5, 1, 8]);
    expect(lanewise((p) => p.reduce((u, v) => u.add(v)), x)).toEqual([10, 10, 10, 10]);
    expect(lanewise((p, q) => p.mulAdd(q, 100), x, y)).toEqual([105, 112, 121, 132]);
  });
});

describe('vector mathematics', () => {
  function expectNear(actual: number[], expected: number[], rtol: number, atol = 0) {
    const wrong = expected.filter((want, i) =>
      Number.isFinite(Math.fround(want))
        ? !(Math.abs(actual[i] - want) <= atol + rtol * Math.abs(want))
        : !Object.is(actual[i], Math.fround(want)),
    );
    expect(wrong).toEqual([]);
  }
  const range = [...Float32Array.from({ length: 4000 }, (_, i) => i / 17 - 120), NaN, Infinity, -Infinity, 0];

  it('has exp from underflow to overflow', () =>
    expectNear(lanewise(k.exp, range), range.map(Math.exp), 2.4e-7, 2e-45));

  it('has log, for subnormals and near 1 too', () => {
    const x = [...floats(5), ...range, ...Float32Array.of(1e-42, 1 + 1e-6, 1 - 1e-6, 1)];
    expectNear(lanewise(k.log, x), x.map(Math.log), 3e-7);
  });

  it('has a fast 2^x that is zero under a floor', () => {
    const x = range.filter((value) => value !== Infinity);
    expectNear(
      lanewise((v) => k.exp2Above(v, -80), x),
      x.map((v) => (v >= -80 ? 2 ** v : 0)),
      3e-7,
    );
  });

  it('draws what the scalar generator draws', () => {
    const positions = Array.from({ length: 4000 }, (_, i) => i);
    const [high, low] = random.split(7)[0];
    const bits = (at) => k.randomBits(I32x4.of(high), I32x4.of(low), at.toI32x4());
    const draws = (fill) => [...fill([high, low], new Float32Array(4000))];
    expect(lanewise((at) => k.uniformFromBits(bits(at)), positions)).toEqual(draws(random.fillUniform));
    expectNear(
      lanewise((at) => k.normalFromBits(bits(at)), positions),
      draws(random.fillNormal),
      2e-6,
      2e-7,
    );
  });
});

describe('control flow', () => {
  it('loops, branches and calls', () => {
    const out = heap.allocate(16);
    const add = kernel({ at: I32, amount: F64 }, ({ at, amount }) => F64.load(at).add(amount).store(at));
    const tally = kernel({ count: I32 }, ({ count }) =>
      loop(0, count, 1, (i) =>
        k.when(
          i.rem(2),
          () => k.call(add, { at: out, amount: i.toF64() }),
          () => k.call(add, { at: out + 8, amount: 1 }),
        ),
      ),
    );
    const dispatch = kernel({ count: I32 }, ({ count }) => k.callAt(I32.of(1), [count]));
    const { run } = new KernelModule({ dispatch, tally });
    run.dispatch(0);
    run.dispatch(7);
    expect([...heap.f64.subarray(out / 8, out / 8 + 2)]).toEqual([1 + 3 + 5, 4]);
  });

  it('refuses values outside a kernel', () => expect(() => F32x4.of(1)).toThrow(/inside kernel/));
});
