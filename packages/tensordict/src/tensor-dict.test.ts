import { inspect } from 'node:util';
import { tf, tidy } from '@tensorweave/backend';
import fc from 'fast-check';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../tools/testing/tensors.js';
import {
  ArrayStorage,
  assertClose,
  cat,
  collate,
  fromRecords,
  fromSchema,
  lazyStack,
  MetaData,
  parseTensorDictString,
  setPrintOptions,
  stack,
  TensorDict,
  UnbatchedTensor,
} from './index.js';

const sample = (): TensorDict =>
  new TensorDict(
    {
      obs: [
        [1, 2],
        [3, 4],
        [5, 6],
      ],
      next: { done: [false, false, true] },
      tag: ['a', 'b', 'c'],
    },
    { batchSize: [3] },
  ).loose();

/** Counts the elements that pass, and insists on arrays of its own type, as a file does. */
class CountingStorage extends ArrayStorage {
  moved = 0;
  override readRows(rows: Int32Array, rowSize: number) {
    this.moved += rows.length * rowSize;
    return super.readRows(rows, rowSize);
  }
  override writeRows(rows: Int32Array, rowSize: number, values: Float32Array) {
    this.moved += rows.length * rowSize;
    expect(values.constructor).toBe(this.data.constructor);
    super.writeRows(rows, rowSize, values);
  }
}

describeOnBackends('indexing', () => {
  it('picks and writes the rows that plain arrays do, for tensors, buffers and lazy stacks', () => {
    const positions = fc.array(fc.integer({ min: -20, max: 19 }), { minLength: 1, maxLength: 40, size: 'max' });
    const forms = [(td: any) => td, (td: any) => td.newZeros([20]).update_(td), (td: any) => td.toLazyStack()];
    const holds = (rows: number[], width: number, dtype: tf.DataType, form: number): void =>
      tidy(() => {
        const value = (i: number) => (dtype === 'bool' ? i % 3 === 0 : i);
        const plain = Array.from({ length: 20 }, (_, row) => ({
          x: Array.from({ length: width }, (_, k) => value(row * width + k)),
          tag: `r${row}`,
        }));
        const td = forms[form](fromRecords(plain).to(dtype as never));
        const picked = td.at(rows);
        expect(JSON.stringify(picked.toRecords())).toBe(JSON.stringify(rows.map((row) => plain.at(row))));
        const written = [...plain];
        rows.forEach((row, i) => (written[(row + 20) % 20] = plain.at(rows[rows.length - 1 - i])!));
        expect(JSON.stringify(td.assignAt_(picked.flip(0), rows).toRecords())).toBe(JSON.stringify(written));
      });
    const dtypes = fc.constantFrom<tf.DataType>('float32', 'int32', 'bool');
    fc.assert(fc.property(positions, fc.integer({ min: 1, max: 30 }), dtypes, fc.nat(2), holds), {
      seed: 1,
      numRuns: 40,
    });
  });
});

describeOnBackends('buffers', () => {
  it('read and write only the rows that are asked for', () => {
    const storage = new CountingStorage(new Float32Array(4000), [1000, 4]);
    const buffer = new TensorDict({ x: storage }, { batchSize: [1000] });
    buffer.assignAt_({ x: tf.cast(tf.tensor([true, false, true, true]), 'float32') }, 999);
    expect(buffer.reshape([10, 100]).at(9, [98, 99]).toJSON()).toEqual({
      x: [
        [0, 0, 0, 0],
        [1, 0, 1, 1],
      ],
    });
    expect(storage.moved).toBe(12);
  });

  it('write into the same array, unless a copy shares it', () => {
    const buffer = fromSchema({ x: [[]] }, { batchSize: [2] });
    const dataOf = () => (buffer.getEntry('x') as ArrayStorage).data;
    const data = dataOf();
    buffer.getAt('x', 0).dispose();
    buffer.setAt_('x', 1, 0);
    expect(dataOf()).toBe(data);
    const copy = buffer.clone();
    buffer.setAt_('x', 2, 1);
    expect([copy.toJSON(), buffer.toJSON(), buffer.get('x').arraySync()]).toEqual([
      { x: [1, 0] },
      { x: [1, 2] },
      [1, 2],
    ]);
  });

  it('keep ids and timestamps exactly', () => {
    const td = new TensorDict({ id: [2n ** 60n + 1n, 1n], at: [1700000000123, 5] }, { batchSize: [2] });
    const moved = td.newZeros([4]).assignAt_(cat([td, td]).flip(0), ':');
    expect(moved.at(1).toRecords()).toEqual([{ id: 2n ** 60n + 1n, at: 1700000000123 }]);
    expect(JSON.stringify(td.at(0))).toBe('{"id":"1152921504606846977","at":1700000000123}');
    const times = td.select('at');
    expect(() => times.eq(1700000000124)).toThrow(/round 1700000000123 in "at"/);
    expect(() => times.where([true, false], 0)).toThrow(/round 1700000000123 in "at"/);
    for (const lossy of [() => times.sub(17e11), () => times.max(0), () => times.amin(), () => times.cummax(0)]) {
      expect(lossy).toThrow(/round 1700000000123 in "at"/);
    }
    expect(times.float().gt(9).toJSON()).toEqual({ at: [true, false] });
    expect(() => td.get('id')).toThrow(/"id".*toTypedArrays/);
  });

  it('refuse int64 arithmetic that would wrap around in a tensor', () => {
    const td = new TensorDict({ n: [2_000_000_000n, 2_000_000_001n] }, { batchSize: [2] });
    const calls = [() => td.add(td), () => td.mul_(2), () => td.sum(), () => td.prod(0), () => td.addcmul(td, 1)];
    for (const call of calls) expectNoLeak(() => expect(call).toThrow(/int64 entry "n" is beyond int32/));
    expect(td.sub(2_000_000_000).toJSON()).toEqual({ n: [0, 1] });
    expect(
      td
        .sub(2_000_000_000n as any)
        .sum()
        .toJSON(),
    ).toEqual({ n: 1 });
  });

  it('give each row once in seeded minibatches, ragged rows too', () => {
    const ragged = collate([1, 2, 3, 4, 5].map((n) => ({ n, tokens: Array(n).fill(n) })));
    const order = (options: object) =>
      [...ragged.minibatches({ size: 2, ...options })].map((batch) => batch.toRecords());
    expect(
      order({ seed: 0 })
        .flat()
        .sort((a: any, b: any) => a.n - b.n),
    ).toEqual(ragged.toRecords());
    expect(order({ seed: 0 })).toEqual(order({ seed: 0 }));
    expect(order({ seed: 0 })).not.toEqual(order({ seed: 1 }));
    expect(order({ dropLast: true }).map((batch) => batch.length)).toEqual([2, 2]);
  });
});

describeOnBackends('bad input', () => {
  const cyclic: Record<string, unknown> = {};
  cyclic.self = cyclic;
  const CASES: [(td: any) => unknown, RegExp][] = [
    [
      (td) => td.set(['next', 'x'], [1, 2]),
      /\["next", "x"\]: its shape \[2\] does not start with the batch size \[3\]/,
    ],
    [(td) => td.update({ obs: [0, 0, 0], late: [1] }), /"late".*\[1\].*\[3\]/],
    [(td) => td.update_({ obs: 0, next: { dome: true } }), /\["next", "dome"\]. Did you mean "done"/],
    [(td) => td.select('osb'), /Did you mean "obs"/],
    [(td) => td.getTensor('next.done'), /A nested key is an array: \["next", "done"\]/],
    [(td) => td.at([0, 3]), /Index 3 is out of range for dim 0 of the batch size \[3\]/],
    [(td) => td.assignAt_({ obs: [1, 2, 3], tag: 'z' }, 0), /shape \[3\] to "obs", which needs the shape \[2\]/],
    [(td) => td.lock_().get('next').set('x', [1, 2, 3]), /"x": the tensordict is locked/],
    [(td) => td.set('loop', cyclic), /\["loop", "self"\].*cycle/],
    [(td) => td.get('next').set('up', td), /"up".*cycle/],
    [(td) => td.set('x', [1, null, 3]), /"x" has null/],
    [(td) => td.setAt_('obs', null, 0), /"obs".*Use NaN/],
    [(td) => td.add(null), /operand.*null/],
    [(td) => td.add(1, { alpha: null }), /alpha.*null/],
    [(td) => td.var(0, { correction: null }), /correction.*null/],
    [(td) => td.add_(0.5), /\["next", "done"\] from bool into float32/],
    [(td) => td.sum(0, { keepdim: true }), /Did you mean "keepDims"/],
    [(td) => new TensorDict(td, { batch_size: [3] } as never), /Did you mean "batchSize"/],
    [(td) => (td.batchSize = [3, 2]), /"done".*\[3\].*\[3, 2\]/],
  ];

  it.each(CASES.map(([call, message]) => [message, call] as const))(
    'gives %s, and changes nothing',
    (message, call) => {
      const td = sample();
      expectNoLeak(() => expect(() => call(td)).toThrow(message));
      assertClose(td, sample());
    },
  );

  it('refuses options that are given as in Python, and would have no effect', () => {
    const td: any = new TensorDict({ a: [1, 2], n: { b: [3, 4] } }, { batchSize: [2] });
    expect(() => td.sum({ dim: 0 })).toThrow(/sum takes a dim and then options.*"dim"/);
    expect(() => td.max(0, true)).toThrow(/keepDims: true.*got true/);
    expect(() => td.get('n', 'b')).toThrow(/options \{ default.*got "b"/);
    expect(() => td.pop('c', 0)).toThrow(/options \{ default \}/);
    expect(() => td.keys(true, true)).toThrow(/includeNested/);
    expect(() => td.keys({ leaves_only: true })).toThrow(/"leavesOnly"/);
    expect(() => td.update({ a: [0, 0] }, { keys_to_update: [] })).toThrow(/"keysToUpdate"/);
    expect(() => td.add(td, 2)).toThrow(/alpha/);
    expect(() => td.minibatches({ size: 2, drop_last: true })).toThrow(/"dropLast"/);
    expect(() => td.minibatches(2)).toThrow(/options \{ size/);
    expect(td.toJSON()).toEqual({ a: [1, 2], n: { b: [3, 4] } });
  });

  it('applies the options of fromAny to records', () => {
    const records = [{ a: [1, 2] }, { a: [3, 4] }];
    expectNoLeak(() => {
      using named = TensorDict.fromAny(records, { names: ['row'] });
      expect([named.batchSize, named.names, named.toRecords()]).toEqual([[2], ['row'], records]);
      using inferred = TensorDict.fromAny(records, { autoBatchSize: true });
      expect(inferred.batchSize).toEqual([2, 2]);
      expect(() => TensorDict.fromAny(records, { batchSize: [7] })).toThrow(/"a"/);
    });
  });

  it('refuses an unknown option wherever a tensordict is made', () => {
    const [source, misspelt] = [{ a: [1, 2] }, { batchsze: [2] } as never];
    for (const make of [
      () => new TensorDict(source, misspelt),
      () => TensorDict.fromDict(source, misspelt),
      () => TensorDict.fromTree(source, misspelt),
      () => TensorDict.fromTuple([[1, 2]], misspelt),
      () => TensorDict.fromList([source], misspelt),
      () => TensorDict.fromAny([{ a: 1 }], misspelt),
      () => TensorDict.fromSchema({ a: [[2]] }, misspelt),
      () => TensorDict.fromTypedArrays({ a: Float32Array.of(1) }, misspelt),
    ]) {
      expectNoLeak(() => expect(make).toThrow(/no option "batchsze". Did you mean "batchSize"/));
    }
    expect(() => new TensorDict(source, { device: 'cpu' } as never)).toThrow(/"device". Its options are batchSize/);
  });

  it('refuses to write into an int32 tensor what it cannot hold, and changes nothing', () => {
    const td = new TensorDict({ x: [1, 2], n: tf.tensor1d([5, 6], 'int32') }, { batchSize: [2] });
    const [gap, huge] = [tf.tensor([1, NaN]), tf.scalar(2 ** 31)];
    for (const write of [
      () => td.set_('n', gap),
      () => td.set_('n', Float32Array.of(NaN, 1)),
      () => td.update_({ x: [0, 0], n: gap }),
      () => td.update({ x: [0, 0], n: [NaN, 1] }, { inplace: true }),
      () => td.setAt_('n', huge, 0),
    ]) {
      expectNoLeak(() => expect(write).toThrow(/write (NaN|2147483648) into "n": int32 cannot hold it/));
      expect(td.toJSON()).toEqual({ x: [1, 2], n: [5, 6] });
    }
    expect(td.set_('n', tf.tensor([-(2 ** 31), 2.5])).toJSON().n).toEqual([-(2 ** 31), 2]);
  });

  it('refuses to cast to int32 what it cannot hold', () => {
    for (const misfit of [NaN, -Infinity, 2 ** 31]) {
      const td = new TensorDict({ x: [1.5, -2.5], deep: { gap: [1, misfit] } }, { batchSize: [2] });
      for (const cast of [() => td.int(), () => td.to({ dtype: 'int32' })]) {
        expectNoLeak(() => expect(cast).toThrow(new RegExp(`${misfit} into .*gap.*: int32 cannot hold it. Replace`)));
      }
      expect(td.to({ dtype: 'int32', castFilter: (key) => key === 'x' }).toJSON().x).toEqual([1, -2]);
    }
  });

  it('names the key that was used after its end', () => {
    let escaped!: TensorDict;
    tf.tidy(() => void (escaped = sample()));
    expect(() => escaped.get('obs')).toThrow(/"obs" is disposed/);
    expect(() => escaped.get(['next', 'done'])).toThrow(/\["next", "done"\] is disposed/);
    const td = sample();
    const index = tf.tensor([0], [1], 'int32');
    index.dispose();
    expect(() => td.at(index)).toThrow(/disposed/);
    td.dispose();
    expect(() => td.get('obs')).toThrow(/"obs" is disposed/);
    expect(() => td.set('x', [1, 2, 3])).toThrow(/"x" is disposed/);
    expect(() => td.at(0)).toThrow(/batch size \[3\] is disposed/);
    expect(() => stack([sample(), td])).toThrow(/is disposed/);
  });

  it('reads null in records as NaN, and __proto__ as a key', () => {
    const td = fromRecords(
      JSON.parse('[{"__proto__": {"constructor": 1}}, {"__proto__": {"constructor": null}}]'),
    ).loose();
    expectClose(td.flattenKeys().unflattenKeys().get(['__proto__', 'constructor']), [1, NaN]);
    expect([Object.keys(td.toDict()), td.get('toString')]).toEqual([['__proto__'], undefined]);
  });
});

describeOnBackends('unbatched tensors', () => {
  const make = (scale = [1, 2, 3]) =>
    new TensorDict({ x: [1, 2], scale: new UnbatchedTensor(tf.tensor(scale)) }, { batchSize: [2] });

  it('pass through indexing, reshaping, stacking and reductions along the batch', () => {
    const td = make();
    for (const result of [
      td.at(0),
      td.reshape([2, 1]),
      td.pad([1, 0]),
      td.sum(0),
      stack([td, td]),
      lazyStack([td, td]),
      td.newZeros([5]),
    ]) {
      expectClose(result.get('scale'), [1, 2, 3]);
      expect(result.getEntry('scale')).toBeInstanceOf(UnbatchedTensor);
    }
  });

  it('take part in maths and casts, and cannot differ by row', () => {
    expect(make().mul(2).add(make()).int().toJSON()).toEqual({ x: [3, 6], scale: [3, 6, 9] });
    expect(() => stack([make(), make([0, 0, 0])])).toThrow(/"scale" differs/);
    expect(() => make().assignAt_(make([0, 0, 0]).at(0), 1)).toThrow(/"scale" cannot differ/);
  });
});

describeOnBackends('state dicts', () => {
  it('restore values into variables, exact storage and non-tensor data', () => {
    const weight = tf.variable(tf.tensor([1, 2]));
    const td = new TensorDict({ layer: { weight }, id: [2n ** 60n, 1n], tag: ['a', 'b'] }, { batchSize: [2] });
    const state = td.stateDict({ prefix: 'model.' });
    expect(Object.keys(state)).toEqual(['model.layer.weight', 'model.id', 'model.tag']);
    td.assignAt_({ layer: { weight: 0 }, id: 0, tag: 'z' }, 0);
    td.loadStateDict({ ...state, other: 1 }, { prefix: 'model.' });
    expect([weight.arraySync(), td.at(0).toRecords()]).toEqual([
      [1, 2],
      [{ layer: { weight: 1 }, id: 2n ** 60n, tag: 'a' }],
    ]);
    expectNoLeak(() => tf.dispose(td.stateDict() as never));
  });

  it('refuse other keys and shapes as a whole', () => {
    const td = sample();
    const { tag, ...state } = td.neg().bool().stateDict();
    expect(() => td.loadStateDict(state)).toThrow(/lacks "tag"/);
    expect(() => td.loadStateDict({ ...state, tag, extra: 1 })).toThrow(/has "extra"/);
    expect(() => td.loadStateDict({ ...state, tag, 'next.done': [true] })).toThrow(/\[3\], but its state has \[1\]/);
    assertClose(td, sample());
    expect(td.loadStateDict(state, { strict: false, assign: true }).dtype).toBe('bool');
  });
});

describeOnBackends('printing', () => {
  it('shows the structure, in console.log too', () => {
    const td = sample().rename(['time']).lock_();
    expect(inspect(td).split('\n')).toEqual([
      'TensorDict(batchSize=[3], names=["time"], locked) {',
      '  obs: Tensor(shape=[3, 2], dtype=float32)',
      '  next: TensorDict(batchSize=[3], names=["time"]) {',
      '    done: Tensor(shape=[3], dtype=bool)',
      '  }',
      '  tag: NonTensorStack(shape=[3], data=["a","b","c"])',
      '}',
    ]);
    expect(String(collate([{ x: [1] }, { x: [1, 2] }]))).toContain('x: Tensor(shape=[2, -1], dtype=float32)');
    const old = setPrintOptions({ maxEntries: 1, sortKeys: true });
    expect(String(td)).toMatch(/\{\n {2}next: .*… 2 more/s);
    setPrintOptions(old);
  });

  it('is parsed back, whatever the keys and the line ends', () => {
    const key = fc.oneof(
      fc.string({ unit: 'binary', maxLength: 6 }),
      fc.constantFrom('__proto__', 'a: b', '}', '"', '\n', 'null'),
    );
    const holds = (outer: string, inner: string, end: string): void =>
      tidy(() => {
        const level = new Map<string, unknown>([
          [inner, tf.zeros([2, 0], 'int32')],
          [`${inner}1`, new MetaData(outer)],
          [`${inner}2`, [0n, 0n]],
        ]);
        const td = new TensorDict(new Map([[outer, level]]), { batchSize: [2], names: [inner] });
        const parsed = parseTensorDictString(`\ufeff${String(td).replaceAll('\n', end)}${end}`);
        assertClose(parsed, td);
        expect(String(parsed)).toBe(String(td));
      });
    fc.assert(fc.property(key, key, fc.constantFrom('\n', '\r\n', '\r', ' \n\n'), holds), { seed: 2, numRuns: 50 });
  });

  it('names the line that cannot be parsed', () => {
    const text = String(sample());
    expectNoLeak(() =>
      expect(() => parseTensorDictString(text.replace('bool', 'boo'))).toThrow(/line 4.*boo is no dtype/),
    );
    expect(() => parseTensorDictString(text.slice(0, -1))).toThrow(/ends before/);
    expect(() => parseTensorDictString(text.replace('3, 2', '3, 9999999999'))).toThrow(/line 2.*up to/);
  });
});
