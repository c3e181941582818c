import { random, RandomStream } from '../index.js';

describe('random', () => {
  it('gives the values of JAX for key(42)', () => {
    expect(random.split(42)).toEqual([
      [1832780943, 270669613],
      [64467757, 2916123636],
    ]);
    expect(random.foldIn([0, 42], 7)).toEqual([2547012911, 1371500959]);
    expect([...random.bits(42, [3])]).toEqual([2098992034, 2919706841, 2646866425]);
    expect([...random.fillUniform(42, new Float32Array(2), 1)]).toEqual([0.6797971725463867, 0.6162714958190918]);
    const normal = random.fillNormal(42, new Float64Array(3));
    [-0.028304616, 0.467131853, 0.295702964].forEach((value, i) => expect(normal[i]).toBeCloseTo(value, 6));
  });

  it('brands keys, and refuses what is no seed', () => {
    expect(random.key(2 ** 40 + 5)).toEqual([256, 5]);
    expect([random.isKey(random.key([1, 2])), random.isKey([1, 2])]).toEqual([true, false]);
    for (const bad of [0.5, NaN, [1], [1, -1], '3', undefined]) expect(() => random.key(bad as never)).toThrow(/seed/);
  });

  it('draws each order of three items equally often', () => {
    const counts = new Map<string, number>();
    for (let seed = 0; seed < 6000; seed++) {
      const order = random.permutation(seed, 3).join('');
      counts.set(order, (counts.get(order) ?? 0) + 1);
    }
    expect([...counts.keys()].sort()).toEqual(['012', '021', '102', '120', '201', '210']);
    for (const count of counts.values()) expect(Math.abs(count - 1000)).toBeLessThan(120);
  });

  it('streams draws with the moments of their distributions', () => {
    const stream = new RandomStream(0);
    const mean = (draw: () => number) => Array.from({ length: 1e5 }, draw).reduce((a, b) => a + b) / 1e5;
    expect(mean(() => stream.uniform() ** 2)).toBeCloseTo(1 / 3, 2);
    expect(mean(() => stream.normal())).toBeCloseTo(0, 1);
    expect(mean(() => stream.normal() ** 4) / 3).toBeCloseTo(1, 1);
    expect(mean(() => stream.integer(3e9) / 3e9)).toBeCloseTo(0.5, 2);
  });
});
