import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { detach, FLATTEN, isRecordingGradients, probeBackends, selectBackend, tf, tidy, tree } from '../index.js';

describe('selectBackend', () => {
  it('reads TENSORWEAVE_BACKEND, and then leaves the chosen backend alone', async () => {
    process.env.TENSORWEAVE_BACKEND = 'cpu';
    expect(await selectBackend()).toBe('cpu');
    delete process.env.TENSORWEAVE_BACKEND;
    expect(await selectBackend()).toBe('cpu');
  });

  it('starts wasm once for two calls, without adding crash listeners', async () => {
    const listeners = process.listenerCount('uncaughtException');
    expect(await Promise.all([selectBackend('wasm'), selectBackend('wasm')])).toEqual(['wasm', 'wasm']);
    expect(process.listenerCount('uncaughtException')).toBe(listeners);
  });

  it('gives the cause when a named backend cannot load, and keeps the active one', async () => {
    tf.registerBackend('broken', () => Promise.reject(new Error('no device')), -1);
    await expect(selectBackend('broken')).rejects.toThrow('The broken backend cannot load: no device');
    await expect(selectBackend('webgl')).rejects.toThrow('needs a browser');
    await expect(selectBackend('gpu')).rejects.toThrow('Choose one of tensorflow, wasm, cpu, webgl');
    expectClose(tf.add(1, 2), 3);
    expect(tf.getBackend()).toBe('wasm');
  });

  it('reports on every backend', async () => {
    const statuses = await probeBackends();
    expect(statuses).toContainEqual({ name: 'cpu', loads: true });
    expect(statuses).toContainEqual({ name: 'webgl', loads: false, reason: 'it needs a browser' });
    expect(tf.getBackend()).toBe('wasm');
  });
});

describeOnBackends('the engine helpers', () => {
  it('detach stops the gradient and outlives its source', () => {
    expectClose(tf.grad((x) => tf.mul(x, detach(x)))(tf.tensor([3])), [3]);
    const source = tf.tensor([1, 2]);
    const handle = detach(source);
    source.dispose();
    expectClose(handle, [1, 2]);
    expect(() => detach(source)).toThrow('disposed');
    expectNoLeak(() => detach(handle));
  });

  it('isRecordingGradients is true only under the tape', () => {
    const seen = [isRecordingGradients()];
    tf.grad((x) => (seen.push(isRecordingGradients()), tf.neg(x)))(tf.scalar(1));
    expect(seen).toEqual([false, true]);
  });

  it('tidy keeps what a Map holds, frees the rest and refuses promises', () => {
    const make = () => tidy(() => new Map([['a', { b: tf.add(tf.ones([2]), 1) }]]));
    expectClose(make().get('a')!.b, [2, 2]);
    expectNoLeak(make);
    expect(() => tidy(async () => 1)).toThrow('promise');
  });

  it('trees are taken apart and rebuilt, with classes that opt in', () => {
    class Tagged {
      constructor(
        readonly value: tf.Tensor,
        readonly tag: string,
      ) {}
      [FLATTEN]() {
        return { children: [this.value], meta: this.tag, rebuild: ([value]: any[]) => new Tagged(value, this.tag) };
      }
    }
    const make = (tag: string, n: number) => ({
      list: [tf.scalar(1), n],
      map: new Map([['k', new Tagged(tf.scalar(2), tag)]]),
    });
    const negated = tree.map(make('a', 7), (leaf) => tf.neg(leaf));
    expectClose(tree.leaves(negated), [-1, -2]);
    expect(negated.map.get('k')).toBeInstanceOf(Tagged);
    const same = (other: unknown) => tree.sameStructure(tree.flatten(negated).structure, tree.flatten(other).structure);
    expect([same(make('a', 7)), same(make('b', 7)), same(make('a', 8))]).toEqual([true, false, false]);
    const cycle: unknown[] = [];
    cycle.push(cycle);
    expect(() => tree.flatten(cycle)).toThrow('contains itself');
  });
});
