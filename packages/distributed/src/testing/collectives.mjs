// Run on 3 ranks. Each prints a line of JSON for each check: its name, and its error if it failed.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { selectBackend, tf, tidy } from '@tensorweave/backend';
import { ProcessGroup } from '@tensorweave/distributed';
import { tensor, TensorClass } from '@tensorweave/tensorclass';
import { fromTypedArrays, lazyStack, TensorDict, UnbatchedTensor } from '@tensorweave/tensordict';

// Ranks on different backends must still understand each other.
const group = await ProcessGroup.init();
const { rank, size } = group;
await selectBackend(rank === 2 ? 'cpu' : 'wasm');

const ramp = (length, scale) => Float32Array.from({ length }, (_, i) => (i % 1000) * scale);
const scalar = (value) => new TensorDict({ value });
const valueOf = (td) => td.get('value').arraySync();
const mixed = (n) =>
  new TensorDict(
    {
      x: [
        [n, 1.5],
        [2, -3],
      ],
      id: [2n ** 60n + BigInt(n), 7n],
      next: { done: [true, false], 'odd.key': ['a', `b${n}`] },
      when: new Date(n),
      scale: new UnbatchedTensor(tf.tensor([1, 2, 3])),
    },
    { batchSize: [2], names: ['time'] },
  );

function assertMixed(td, n) {
  assert.deepEqual([td.batchSize, td.names], [[2], ['time']]);
  assert.deepEqual(td.toTypedArrays(), {
    x: Float32Array.of(n, 1.5, 2, -3),
    id: BigInt64Array.of(2n ** 60n + BigInt(n), 7n),
    next: { done: Uint8Array.of(1, 0), 'odd.key': ['a', `b${n}`] },
    when: new Date(n),
    scale: Float32Array.of(1, 2, 3),
  });
}

const checks = {
  async 'send reaches a rank that does not know the structure'() {
    await group.send(mixed(rank), (rank + 1) % size);
    assertMixed(await group.recv((rank + 2) % size), (rank + 2) % size);
  },
  async 'large sends around a ring do not deadlock'() {
    await group.send(new TensorDict({ x: ramp(1e6, rank) }), (rank + 1) % size);
    assert.deepEqual((await group.recv((rank + 2) % size)).get('x').dataSync(), ramp(1e6, (rank + 2) % size));
  },
  async 'isend and irecv keep tags apart and each in order'() {
    if (rank === 0) await Promise.all([1, 2, 3, 4].map((n) => group.isend(scalar(n), 1, { tag: n % 2 })));
    if (rank !== 1) return;
    const got = await Promise.all([0, 0, 1, 1].map((tag) => group.irecv(0, { tag })));
    assert.deepEqual(got.map(valueOf), [2, 4, 1, 3]);
  },
  async 'recvAny names the sender'() {
    if (rank > 0) return group.send(scalar(10 * rank), 0, { tag: 9 });
    const got = [await group.recvAny({ tag: 9 }), await group.recvAny({ tag: 9 })];
    assert.deepEqual(got.map(({ from, tensordict }) => `${from}:${valueOf(tensordict)}`).sort(), ['1:10', '2:20']);
  },
  async 'timers fire during a wait'() {
    // Rank 1 sends only after the message that a timer of rank 0 sends.
    if (rank === 1) return group.send(await group.recv(0), 0);
    if (rank !== 0) return;
    const reply = group.recv(1);
    await sleep(30).then(() => group.send(scalar(5), 1));
    assert.equal(valueOf(await reply), 5);
  },
  async broadcast() {
    assertMixed(await group.broadcast(rank === 2 ? mixed(8) : undefined, { root: 2 }), 8);
    const ragged = rank === 0 ? lazyStack([scalar([1]), scalar([2, 3])]) : undefined;
    assert.deepEqual((await group.broadcast(ragged)).tensorDicts.map(valueOf), [[1], [2, 3]]);
  },
  async 'scatter and gather'() {
    const whole = new TensorDict({ value: [1, 2, 3, 4] }, { batchSize: [4] });
    const own = await group.scatter(rank === 1 ? whole.tensorSplit(size) : undefined, { root: 1 });
    assert.deepEqual(valueOf(own), [[1, 2], [3], [4]][rank]);
    assert.deepEqual((await group.gather(own, { asList: true }))?.map(valueOf), rank ? undefined : [[1, 2], [3], [4]]);
    const stacked = await group.gather(scalar(rank), { root: 2 });
    assert.deepEqual(stacked && valueOf(stacked), rank === 2 ? [0, 1, 2] : undefined);
  },
  async allGather() {
    const all = await group.allGather(new TensorDict({ value: rank, name: `r${rank}` }));
    assert.deepEqual(
      all.toRecords(),
      [0, 1, 2].map((n) => ({ value: n, name: `r${n}` })),
    );
  },
  async 'allReduce over many segments, with keys in any order'() {
    const entries = Object.entries({
      a: ramp(300_001, rank),
      none: [],
      b: { c: ramp(70_000, 1) },
      n: [2n ** 55n + 1n],
    });
    const total = await group.allReduce(new TensorDict(Object.fromEntries(rank ? entries : entries.reverse())));
    const n = BigInt64Array.of(3n * (2n ** 55n + 1n));
    assert.deepEqual(total.toTypedArrays(), { a: ramp(300_001, 3), none: ramp(0), b: { c: ramp(70_000, 3) }, n });
  },
  async 'each operation, NaN and unsigned integers'() {
    for (const [op, expected] of Object.entries({ sum: 9, mean: 3, prod: 24, min: 2, max: 4 })) {
      const result = await group.reduce(scalar(rank + 2), { op, root: 1 });
      assert.equal(result && valueOf(result), rank === 1 ? expected : undefined);
    }
    const row = (r) => [r === 0 ? NaN : 1, r === 1 ? NaN : 1, r === 2 ? NaN : -Infinity, -1.5 - r, r - 1, r / 4];
    const arrays = (floats, u, flags) => ({
      f: Float32Array.from(floats),
      d: Float64Array.from(floats),
      u: Uint32Array.of(u),
      flags: Uint8Array.from(flags),
    });
    const own = fromTypedArrays(arrays(row(rank), [1, 4e9, 5][rank], [])).set('flags', [true, rank === 1, false]);
    for (const op of ['min', 'max']) {
      const floats = row(0).map((_, i) => Math[op](row(0)[i], row(1)[i], row(2)[i]));
      const expected = arrays(floats, Math[op](1, 4e9), [1, op === 'max', 0]);
      assert.equal(
        String(Object.values((await group.allReduce(own, { op })).toTypedArrays())),
        String(Object.values(expected)),
      );
    }
  },
  async 'a tensorclass keeps its class'() {
    class Point extends TensorClass({ value: tensor('float32') }) {}
    const point = new Point({ value: tf.scalar(rank) });
    for (const result of [await group.allReduce(point), await group.allGather(point)]) assert(result instanceof Point);
  },
  async 'the input may go at once, and no tensor leaks'() {
    const before = tf.memory().numTensors;
    const weight = tidy(() => tf.variable(tf.fill([3], rank)));
    const input = tidy(() => new TensorDict({ value: weight, other: tf.ones([2]) }));
    const calls = [group.allReduce(input), group.allGather(input), group.broadcast(input), group.reduce(input)];
    tidy(() => weight.assign(tf.fill([3], 100)));
    tf.dispose([input, weight]);
    const results = await Promise.all(calls);
    assert.deepEqual(valueOf(results[0]), [3, 3, 3]);
    tf.dispose(results);
    assert.equal(tf.memory().numTensors, before);
  },
  async 'different structures are named on every rank'() {
    const own = new TensorDict({ deep: { x: tf.zeros([rank === 2 ? 3 : 2]) } });
    const message = /\["deep","x"\] is float32 \[2\] on rank 0, but float32 \[3\] on rank 2/;
    const before = tf.memory().numTensors;
    for (const call of ['allReduce', 'reduce', 'gather', 'allGather']) await assert.rejects(group[call](own), message);
    assert.equal(tf.memory().numTensors, before);
    await assert.rejects(group.allReduce(new TensorDict(rank ? { a: 1 } : {})), /"a" is absent on rank 0/);
    await assert.rejects(group.allReduce(scalar(1), { op: rank ? 'max' : 'sum' }), /op is sum on rank 0, but max/);
    await assert.rejects(rank ? group.barrier() : group.allReduce(scalar(1)), /allReduce, but rank 1 calls barrier/);
  },
  async 'bad input on one rank reaches the others'() {
    await assert.rejects(group.broadcast(), rank ? /Rank 0 failed: On the root/ : TypeError);
    await assert.rejects(group.scatter([scalar(1)]), /an array of 3 tensordicts/);
    await assert.rejects(group.allReduce(scalar(1n), { op: 'mean' }), /"value" is int64, which cannot hold a mean/);
    await assert.rejects(group.broadcast(scalar(1), { src: 1 }), /no option "src"/);
    await assert.rejects(group.send(scalar(1), 3), /from 0 to 2, but got 3/);
    await assert.rejects(
      group.send(
        scalar(() => 1),
        0,
      ),
      /cannot leave this thread/,
    );
    assert.deepEqual(await group.sum(Float64Array.of(rank, 1)), Float64Array.of(3, 3));
  },
};

for (const [name, check] of Object.entries(checks)) {
  const error = await check().then(
    () => undefined,
    (error) => error.stack,
  );
  console.log(JSON.stringify({ name, error }));
  await group.barrier();
}
