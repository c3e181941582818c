// A call of everything that has a gradient. `x` and `y` have the batch size [2, 2], `a` of [2, 2] and `nested.b` of
// [2, 2, 2]. A title starts with the name of its method.
import { tf } from '@tensorweave/backend';
import * as api from '../index.js';
import { BINARY, BINARY_TESTS, TERNARY, UNARY, UNARY_TESTS } from '../maths/formulas.js';

type Call = (x: any, y: any) => unknown;

const B = ['nested', 'b'];
const MASK = [
  [true, false],
  [true, true],
];
const words = (text: string): string[] => text.trim().split(/\s+/);

/** The same arguments for each of the methods. */
function each(names: string[], argumentsFor: (y: any) => unknown[] = () => [], note = ''): Record<string, Call> {
  const call =
    (name: string): Call =>
    (x, y) =>
      x[name](...argumentsFor(y));
  return Object.fromEntries(names.map((name) => [`${name} ${note}`.trim(), call(name)]));
}

const withInPlace = (names: string[]): string[] => names.flatMap((name) => [name, `${name}_`]);
const REDUCTIONS = words('sum nansum prod mean nanmean var std amax amin logSumExp norm max min');

export const DIFFERENTIABLE: Record<string, Call> = {
  ...each(withInPlace(Object.keys(UNARY))),
  ...each(withInPlace(Object.keys(BINARY).filter((name) => name !== 'mod')), (y) => [y]),
  ...each(withInPlace(['mod']), (y) => [y.mul(0.01).add(0.3)]),
  ...each(['add', 'div', 'pow'], (y) => [y.get('a')], 'with a tensor'),
  ...each(['sub'], (y) => [y.at(0), { alpha: 2 }], 'with broadcasting'),
  ...each(['mul'], (y) => [y.select('a'), { default: 2 }], 'with a default'),
  ...each(withInPlace([...Object.keys(TERNARY), 'lerp']), (y) => [y, y.flip(0)]),
  ...each(withInPlace(['clamp']), (y) => [y.mul(0.5), 0.7]),
  ...each(REDUCTIONS),
  ...each([...REDUCTIONS, 'cummax', 'cummin', 'softmax'], () => [0], 'along a dim'),
  ...each(['mean', 'max'], () => ['feature', { keepDims: true }], 'of features'),
  ...each(['sum', 'std', 'norm'], () => [{ reduce: true }], 'of all leaves'),
  quantile: (x) => [x.quantile(0.3), x.quantile(0.6, 1)],

  ...each(
    words(`flatten squeeze atLeast1d atLeast2d atLeast3d fliplr flipud rot90 unbind clone copy toTensorDict
    contiguous densify toLazyStack toDict toTree toList values items stateDict float float32 flattenKeys
    filterNonTensorData filterEmpty_ pack`),
  ),
  ...each(words('unsqueeze flip roll split'), () => [1]),
  ...each(words('chunk tensorSplit repeatInterleave'), () => [2, 1]),
  ...each(words('reshape view'), () => [[4, 1]]),
  ...each(words('transpose swapaxes swapdims movedim moveaxis'), () => [0, 1]),
  ...each(words('expand broadcastTo'), () => [[2, 2, 2]]),
  ...each(words('repeat tile'), () => [[2, 1]]),
  ...each(words('to type'), () => ['float32']),
  ...each(words('get getTensor getEntry pop select exclude separates'), () => [B]),
  ...each(words('getTensorDict'), () => ['nested']),
  ...each(words('rename rename_ refineNames'), () => [['row', 'column']]),
  'expand to rank 7': (x) => x.expand([1, 1, 2, 1, 2, 2]).mul(x).sum(2),
  expandAs: (x, y) => x.at(0).expandAs(y),
  unflatten: (x) => x.unflatten(0, [1, 2]),
  permute: (x) => x.permute([1, 0]),
  pad: (x) => x.pad([1, 0, 0, 1]),
  narrow: (x) => x.narrow(1, 1, 1),
  at: (x) => [x.at(1), x.at('...', '::2'), x.at([1, 1, 0], [0, 0, 1]), x.at(null, 0), x.at(MASK)],
  'at with a computed mask': (x) => x.at(tf.greater(x.get('a'), 0.4)),
  getAt: (x) => x.getAt(B, [1, 1]),
  gather: (x) =>
    x.gather(1, [
      [1, 1],
      [0, 1],
    ]),
  maskedSelect: (x) => x.maskedSelect(MASK),
  minibatches: (x) => [...x.minibatches({ size: 1, seed: 3 })],
  where: (x, y) => x.where(MASK, y),
  ...each(withInPlace(['maskedFill']), () => [MASK, 0]),
  toPaddedTensor: (x, y) => api.collate([x.at(0).toDict(), y.at(0, ':1').toDict()]).toPaddedTensor(),

  ...each(words('set set_'), (y) => [B, y.get(B)]),
  ...each(words('setDefault'), (y) => ['c', y.get(B)]),
  ...each(words('update update_ copy_ replace'), (y) => [y.select('a')]),
  ...each(words('assignAt_ updateAt_ copyAt_'), (y) => [y.at(0), 1]),
  'assignAt_ of one row twice': (x, y) => x.assignAt_(y, [1, 1]),
  'assignAt_ into a buffer': (x, y) => x.newZeros([3, 2]).assignAt_(y.at(0), 2).assignAt_(x.at(1, 1), 0),
  setAt_: (x, y) => x.setAt_('a', y.getAt('a', 0, 0), ':', 1),
  loadStateDict: (x, y) => x.loadStateDict(y.stateDict()),
  popItem: (x) => x.popItem(),
  renameKey_: (x) => x.renameKey_(B, 'c'),
  renameKeys: (x) => x.renameKeys({ a: 'c' }),
  unflattenKeys: (x) => x.flattenKeys().unflattenKeys(),
  splitKeys: (x) => x.splitKeys(['a']),
  'pack and unpack': (x) => {
    const { tensor, layout } = x.pack(0);
    return layout.unpack(tensor);
  },
  ...Object.fromEntries(
    ['catTensors', 'stackTensors'].map((name): [string, Call] => [
      name,
      (x, y) => x.set('c', y.get(B))[name](B, 'c', { outKey: 'd' }),
    ]),
  ),
  ...Object.fromEntries(
    ['catFromTensorDict', 'stackFromTensorDict'].map((name): [string, Call] => [
      name,
      (x, y) => x.set('a', y.get(B))[name](1),
    ]),
  ),
  ...each(withInPlace(['apply']), (y) => [tf.mul, y]),
  namedApply: (x) => x.namedApply((key: string, leaf: tf.Tensor) => (key === 'a' ? tf.exp(leaf) : leaf)),
  newTensor: (x, y) => x.newTensor(y.get('a')),
  fromDictInstance: (x) => x.fromDictInstance(x.toDict()),
};

export const FUNCTIONS: Record<string, Call> = {
  stack: (x, y) => api.stack([x, y, x], 1),
  cat: (x, y) => api.cat([x, y.at(':', ':1')], 1),
  lazyStack: (x, y) => api.lazyStack([x, y], 2).get(B),
  collate: (x, y) => api.collate([x, y]),
  denseStackTds: (x, y) => [api.denseStackTds([x, y]), api.maybeDenseStack([x, y]), api.fromList([x, y])],
  mergeTensorDicts: (x, y) => api.mergeTensorDicts(x.select('a'), y),
  padSequence: (x, y) => api.padSequence([x, y.at(':1')]),
  unpadSequence: (x, y) => api.unpadSequence(api.padSequence([x, y.at(':1')], { returnMask: true })),
  groupBy: (x) => api.groupBy(x.set('group', MASK), 'group').groups,
  unbatched: (x, y) =>
    x
      .set('shared', new api.UnbatchedTensor(y.get(B)))
      .at(0)
      .exp(),
};

/** These give no floats that depend on the leaves, or only remove entries. */
export const NOT_DIFFERENTIABLE = [
  ...Object.keys(UNARY_TESTS),
  ...Object.keys(BINARY_TESTS),
  ...words(`constructor toString toJSON heldTensors all any int int32 bool complex64 backend attrs dataIds paramCount bytes
    detach detach_ requiresGrad requiresGrad_ isContiguous empty newZeros newEmpty newOnes newFull zero_ fill_
    toTypedArrays toRecords dispose isDisposed keep isLocked lock_ unlock_ withLocked withUnlocked batchSize shape
    batchDims ndim length dim ndimension size numel autoBatchSize_ names depth dtype isFloatingPoint getNonTensor has
    isNonTensor entryClass getItemShape isEmpty keys sortedKeys nonTensorItems setNonTensor createNested delete clear loose`),
];
