import { F32x4, getHeap, I32, I32x4, interleave, kernel, KernelModule, patch, unroll } from './index.js';

function apply(values: number[], body: (x: F32x4) => F32x4): number[] {
  const map = kernel({ at: I32 }, ({ at }) => {
    const groups = unroll(values.length / 4, (i) => [F32x4.load(at, 16 * i)]);
    interleave(groups, ([x]) => [body(x)]).forEach(([y], i) => y.store(at, 16 * i));
  });
  const { run } = new KernelModule({ map });
  const heap = getHeap();
  const address = heap.allocate(4 * values.length);
  heap.floats(address, values.length).set(values);
  run.map(address);
  const results = [...heap.floats(address, values.length)];
  heap.free(address);
  return results;
}

const VALUES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -11, 12];

describe('interleave', () => {
  it('gives each group its own result, whichever asks for a patch', () => {
    const body = (x: F32x4) => patch(F32x4.of(7), x.lt(0), () => x.abs()).add(x);
    expect(apply(VALUES, body)).toEqual(VALUES.map((x) => (x < 0 ? 0 : x + 7)));
  });

  it.each([8, 13, 24])('rotates by %i bits', (count) => {
    const rotated = apply(VALUES, (x) => x.toI32x4().rotateLeft(count).toF32x4());
    expect(rotated).toEqual(VALUES.map((x) => Math.fround((x << count) | (x >>> (32 - count)))));
  });

  it('lets `any` and `all` speak of every group', () => {
    const flags = (x: F32x4) => I32x4.splat(x.lt(0).any().shiftLeft(1).or(x.gt(0).all())).toF32x4();
    expect(apply(VALUES, flags)).toEqual(VALUES.map(() => 2));
  });

  it('refuses to store inside', () => {
    expect(() => apply(VALUES, (x) => (x.store(I32.of(0)), x))).toThrow('cannot be stored');
  });
});
