import {
  aroundAxis,
  broadcastShapes,
  checkInteger,
  checkOptions,
  closestName,
  commonPrefix,
  editDistance,
  firstLengths,
  nestValues,
  runsOf,
} from './internal.js';

describe('shapes', () => {
  it('broadcast as in NumPy, empty axes included', () => {
    expect(broadcastShapes([8, 1, 6, 1], [7, 1, 5], [])).toEqual([8, 7, 6, 5]);
    expect(broadcastShapes([1, 3], [0, 1])).toEqual([0, 3]);
    expect(broadcastShapes()).toEqual([]);
    expect(broadcastShapes([2, 1], [8, 4, 3])).toBeUndefined();
    expect(broadcastShapes([0], [2])).toBeUndefined();
  });

  it('give their common start, and their sizes around an axis', () => {
    expect(
      commonPrefix([
        [4, 3, 2],
        [4, 3],
        [4, 3, 5],
      ]),
    ).toEqual([4, 3]);
    expect(aroundAxis([2, 3, 4, 5], 2)).toEqual([6, 4, 5]);
  });
});

it('nests flat values and measures nested ones', () => {
  expect(nestValues([1, 2, 3, 4], [2, 1, 2])).toEqual([[[1, 2]], [[3, 4]]]);
  expect(nestValues([], [2, 0])).toEqual([[], []]);
  expect(firstLengths([new Float32Array(3), []])).toEqual([2, 3]);
  const cycle: unknown[] = [];
  cycle.push(cycle);
  expect(firstLengths(cycle, 3)).toEqual([1, 1, 1]);
});

it('finds the runs of rows that count up', () => {
  expect([...runsOf(Int32Array.of(3, 4, 5, 5, 0, 1))]).toEqual([
    [0, 3, 3],
    [3, 5, 1],
    [4, 0, 2],
  ]);
});

it('counts a swap as one edit, and suggests only a name that is near', () => {
  expect([editDistance('kitten', 'sitting'), editDistance('obs', 'osb'), editDistance('', 'ab')]).toEqual([3, 1, 2]);
  expect(closestName('batch_sze', ['names', 'batchSize'])).toBe('batchSize');
  expect(closestName('device', ['names', 'batchSize'])).toBeUndefined();
});

describe('the checks of arguments', () => {
  it('name the bounds of a whole number', () => {
    expect(checkInteger('dim', -1, -2, 1)).toBe(-1);
    expect(() => checkInteger('dim', 2, -2, 1)).toThrow('dim must be a whole number from -2 to 1, but got 2.');
    expect(() => checkInteger('size', '3', 1)).toThrow('size must be a whole number of at least 1, but got "3".');
  });

  it('refuse options that would be ignored', () => {
    expect(() => checkOptions('vmap', { in_axes: 0 }, ['inAxes'])).toThrow(
      'no option "in_axes". Did you mean "inAxes"?',
    );
    for (const odd of [0, null, [0], new Map()]) {
      expect(() => checkOptions('vmap', odd, ['inAxes'])).toThrow('vmap takes the options { inAxes }');
    }
  });
});

describe('options that are passed on', () => {
  const check = (options) => checkOptions('sum', options, ['keepDims'], { allowOthers: true });

  it('may have other names, but not the spellings of Python', () => {
    expect(check({ keepDims: true, reduce: true })).toEqual({ keepDims: true, reduce: true });
    expect(() => check({ keepdim: true })).toThrow('sum has no option "keepdim". Did you mean "keepDims"?');
    expect(() => check(new Date())).toThrow('sum takes the options { keepDims }');
  });
});

it.each([
  [() => checkOptions('jit', { slip: 1 }, []), TypeError, 'TW_OPTION'],
  [() => checkInteger('size', 0.5), RangeError, 'TW_INPUT_RANGE'],
])('gives refusal %# a code, and keeps its built-in class and name', (call, builtIn, code) => {
  expect(call).toThrow(builtIn);
  expect(call).toThrow(expect.objectContaining({ name: builtIn.name, code }));
});
