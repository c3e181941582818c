import { tf, tidy } from '@tensorweave/backend';
import fc from 'fast-check';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../tools/testing/tensors.js';
import { cat, fromSchema, grad, lazyStack, padSequence, stack, TensorDict, UnbatchedTensor } from './index.js';
import { IS_THOROUGH } from './testing/effort.js';

type Call = (td: any, other: any) => any;

const B = ['nested', 'b'];

/** Each gives a new tensordict, and makes nothing else that it would have to free. */
const DERIVE: Record<string, Call> = {
  construct: (td, other) =>
    new TensorDict({ a: td.get('a'), nested: other.get('nested') }, { batchSize: td.batchSize }),
  row: (td) => td.at(0),
  rows: (td) => td.at([1, 0]),
  whole: (td) => td.at(':'),
  unsqueeze: (td) => td.unsqueeze(0),
  flatten: (td) => td.flatten(),
  select: (td) => td.select('a', B),
  exclude: (td) => td.exclude('extra'),
  rename: (td) => td.renameKeys({ a: 'extra' }),
  flattenKeys: (td) => td.flattenKeys(),
  copy: (td) => td.copy(),
  clone: (td) => td.clone(),
  detach: (td) => td.detach(),
  cast: (td) => td.float(),
  buffer: (td) => td.newOnes(td.batchSize),
  add: (td, other) => td.add(other),
  round: (td) => td.round(),
  identity: (td) => td.apply((leaf: tf.Tensor) => leaf),
  mean: (td) => td.mean(0, { keepDims: true }),
  where: (td, other) => td.where([true, false], other),
  replace: (td, other) => td.replace({ nested: other.get('nested') }),
  stack: (td, other) => stack([td, other]),
  catOne: (td) => cat([td]),
  lazyStack: (td, other) => lazyStack([td, other]),
  toLazyStack: (td) => td.toLazyStack(),
  contiguous: (td) => td.contiguous(),
  padSequence: (td, other) => padSequence([td, other]),
  grad: (td) => grad((x: any) => x.mul(x).sum({ reduce: true }))(td),
};

const WRITE: Record<string, Call> = {
  set: (td, other) => td.set('extra', other.get('a')),
  setOwn: (td) => td.set('a', td.get('a')),
  setLevel: (td, other) => td.set('nested', other.get('nested')),
  setBelow: (td, other) => td.getTensorDict('nested').set('b', other.get(B)),
  set_: (td, other) => td.set_('a', other.get('a')),
  update: (td, other) => td.update(other),
  update_: (td, other) => td.update_(other),
  assignAt_: (td) => td.assignAt_(7, 1),
  assignAll_: (td, other) => td.assignAt_(other, ':'),
  mul_: (td) => td.mul_(2),
  sub_: (td, other) => td.sub_(other),
  maskedFill_: (td) => td.maskedFill_([false, true], 3),
  delete: (td) => td.delete('extra'),
  renameKey_: (td) => td.renameKey_('extra', ['nested', 'extra']),
  separates: (td) => td.separates('extra').dispose(),
  requiresGrad_: (td) => td.requiresGrad_(),
  detach_: (td) => td.detach_(),
  append: (td, other) => td.append(other),
  lend: (td) => td.values({ includeNested: true }),
  state: (td) => tidy(() => void td.loadStateDict(td.stateDict())),
};

const command = fc.record({
  name: fc.oneof(
    { arbitrary: fc.constantFrom(...Object.keys(DERIVE)), weight: 4 },
    { arbitrary: fc.constantFrom(...Object.keys(WRITE)), weight: 4 },
    { arbitrary: fc.constantFrom('dispose', 'tf.dispose'), weight: 1 },
  ),
  target: fc.nat(30),
  other: fc.nat(30),
  scope: fc.constantFrom('none', 'tf.tidy', 'tidy twice', 'dropped'),
});
type Command = typeof command extends fc.Arbitrary<infer T> ? T : never;

function stateOf(td: any): unknown {
  return td.tensorDicts
    ? td.tensorDicts.map(stateOf)
    : td.keys().map((key: string) => {
        const value = td.get(key);
        return [
          key,
          value instanceof tf.Tensor ? value.arraySync() : value?.keys && value.batchSize ? stateOf(value) : value,
        ];
      });
}

/** What every living tensordict holds after each command. Without `frees`, nothing is disposed or tidied on the way. */
function play(commands: Command[], frees: boolean): { trace: unknown[]; failures: number } {
  const inputs = [
    tf.tensor([1, 2]),
    tf.tensor([
      [3, 4],
      [5, 6],
    ]),
    tf.scalar(9),
    tf.tensor([0, 1]),
  ];
  const variable = tf.variable(inputs[3]);
  const source = { a: inputs[0], nested: { b: inputs[1] }, shared: new UnbatchedTensor(inputs[2]), tag: ['p', 'q'] };
  const pool: any[] = [source, { ...source, a: variable }].map((values) => new TensorDict(values, { batchSize: [2] }));
  const trace: unknown[] = [];
  let failures = 0;
  for (const { name, target, other, scope } of commands) {
    const [td, operand] = [pool[target % pool.length], pool[other % pool.length]];
    const before = JSON.stringify(pool.map(stateOf));
    try {
      const call = () => (name in DERIVE ? DERIVE[name](td, operand) : void WRITE[name](td, operand));
      if (name.endsWith('dispose')) {
        if (pool.length > 1) pool.splice(pool.indexOf(td), 1);
        const free = name === 'dispose' ? () => td.dispose() : () => tf.dispose(td);
        if (frees && !pool.includes(td)) free();
      } else if (scope === 'dropped') void (frees ? tf.tidy(() => void call()) : call());
      else {
        const result =
          !frees || scope === 'none' ? call() : scope === 'tf.tidy' ? tf.tidy(call) : tidy(() => tidy(call));
        if (result) pool.push(result);
      }
    } catch (error) {
      failures++;
      trace.push((error as Error).message);
      if (JSON.stringify(pool.map(stateOf)) !== before)
        throw new Error(`${name} threw, but changed something`, { cause: error });
    }
    trace.push(JSON.stringify(pool.map(stateOf)));
  }
  for (const td of pool) td.dispose();
  trace.push(
    inputs.map((input) => input.arraySync()),
    variable.arraySync(),
  );
  tf.dispose([...inputs, variable]);
  return { trace, failures };
}

const memory = () => [tf.memory().numTensors, tf.backend().numDataIds()];

describeOnBackends('ownership', () => {
  it('holds over random chains of calls: freeing changes no value, and leaves nothing behind', () => {
    let [calls, failures] = [0, 0];
    const holds = (commands: Command[]): void => {
      const before = memory();
      const reference = tf.tidy(() => JSON.stringify(play(commands, false).trace));
      const { trace, failures: failed } = play(commands, true);
      expect(trace).toEqual(JSON.parse(reference));
      expect(reference).not.toMatch(/disposed|Cannot read prop/);
      expect(memory()).toEqual(before);
      [calls, failures] = [calls + commands.length, failures + failed];
    };
    fc.assert(fc.property(fc.array(command, { minLength: 4, maxLength: 16, size: 'max' }), holds), {
      seed: 4,
      numRuns: IS_THOROUGH ? 1000 : 50,
    });
    expect(failures / calls).toBeLessThan(0.4);
  });

  it('keeps the tensor count flat over 10,000 steps of a rollout', () => {
    const buffer = fromSchema({ obs: [[2]], action: [[], 'int32'], next: { obs: [[2]] } }, { batchSize: [500] });
    const state = new TensorDict({ obs: [0, 0] }).loose();
    const [move, action] = [tf.tensor([1, 2]), tf.scalar(1, 'int32')];
    const counts = new Set<string>();
    const step = (t: number): void => {
      const obs = tf.add(state.get('obs'), move);
      buffer.assignAt_(state.update({ action, next: { obs } }), t % 500);
      state.set('obs', state.get(['next', 'obs']));
      obs.dispose();
      if (t % 100 === 0) buffer.at([0, 1, 2]).dispose();
    };
    for (let t = 0; t < 10_000; t++) {
      if (t % 2) tidy(() => step(t));
      else step(t);
      counts.add(String(memory()));
    }
    expect(counts.size).toBe(1);
    expect(buffer.at(-1).toJSON()).toEqual({ obs: [9999, 19998], action: 1, next: { obs: [10000, 20000] } });
  });

  it('lends with get, and gives with at, getAt, pop and toList', () => {
    const variable = tf.variable(tf.tensor([5, 6]));
    const td = new TensorDict({ a: [1, 2], b: [3, 4], variable }).loose();
    const [lent, given, popped, listed] = [td.get('a'), td.getAt('a'), td.pop('b'), td.toList()];
    td.set('a', [0, 0]);
    expect([lent.isDisposed, td.get('variable') === variable]).toEqual([true, true]);
    td[Symbol.dispose]();
    tf.dispose(listed as tf.TensorContainer);
    expectClose(tf.stack([given, popped, variable]), [
      [1, 2],
      [3, 4],
      [5, 6],
    ]);
  });

  it('outlives a tidy when kept, later writes included', () => {
    expectNoLeak(() => {
      let kept!: TensorDict;
      tf.tidy(() => {
        kept = new TensorDict({ a: [1] }).keep().set('b', [2]);
      });
      expect(kept.toJSON()).toEqual({ a: [1], b: [2] });
      return kept;
    });
  });
});
