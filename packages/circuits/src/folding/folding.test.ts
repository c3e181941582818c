import { ops, tf } from '@tensorweave/backend';
import fc from 'fast-check';
import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { CircuitError, type FoldAddress, foldParameters, ParameterAddressBook, params } from '../index.js';

describeOnBackends('folding', (backend) => {
  it('looks up each node’s inputs in turn, and last the result', () => {
    const book = ParameterAddressBook.fromIndexInfo({
      ordering: ['a', 'b', 'sum'],
      inFoldIdx: { 2: [[[0, 0], [0, 1]], [[1, 0], [0, 0]]] }, // prettier-ignore
      outFoldIdx: [[2, 1], [1, 0], [2, 0]], // prettier-ignore
    });
    tf.tidy(() => {
      const outputs: tf.Tensor[] = [];
      const seen: unknown[] = [];
      for (const [node, inputs] of book.lookup(outputs)) {
        seen.push([node, inputs.map((input) => input.arraySync())]);
        if (node === 'sum') expect(inputs[0]).toBe(outputs[0]);
        outputs.push(node === 'sum' ? tf.addN(inputs) : tf.tensor(node === 'a' ? [1, 2] : [10]));
      }
      // prettier-ignore
      expect(seen).toEqual([['a', []], ['b', []], ['sum', [[1, 2], [10, 1]]], [null, [[3, 10, 11]]]]);
    });
  });

  it('reads any folds, with the gradient that counts each read, and leaves only the result', () => {
    const pairs = fc.array(fc.tuple(fc.nat(2), fc.nat(3)), { minLength: 1, maxLength: 9 });
    fc.assert(
      fc.property(pairs, (outFoldIdx: FoldAddress[]) => {
        const book = ParameterAddressBook.fromIndexInfo({ ordering: [0, 1, 2], inFoldIdx: [], outFoldIdx });
        const result = (outputs: tf.Tensor[]) => [...book.lookup(outputs)].at(-1)![1][0];
        tf.tidy(() => {
          const flat = outFoldIdx.map(([node, fold]) => 4 * node + fold);
          const all = tf.range(0, 12);
          const outputs = tf.split(all, 3);
          expectClose(result(outputs), flat);
          const counts = tf.grad((x) => ops.sum(result(tf.split(x, 3))))(all);
          expectClose(
            counts,
            Array.from({ length: 12 }, (_, place) => flat.filter((read) => read === place).length),
          );
          expectNoLeak(() => [result(outputs)].filter((tensor) => !outputs.includes(tensor)));
        });
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  it('refuses a pair that points forward or past the folds', () => {
    const bookReading = (pair: FoldAddress) =>
      ParameterAddressBook.fromIndexInfo({ ordering: ['a', 'b'], inFoldIdx: [[], [[pair]]], outFoldIdx: [[1, 0]] });
    expect(() => bookReading([1, 0])).toThrow(/Input 0 of node 1 reads \[1,0\]/);
    expect(() => [...bookReading([0, 0]).lookup([])]).toThrow(/Node 0 has no output yet/);
    tf.tidy(() => expect(() => [...bookReading([0, 2]).lookup([tf.ones([2])])]).toThrow(/only 2 folds/));
  });

  it('stacks real graphs with complex ones, and says where it runs', () => {
    expectNoLeak(() => {
      const folded = foldParameters([params.exp([0, 1]), params.conjugate(params.tensor([1, 2], { imag: [3, 4] }))]);
      expect([folded.numFolds, folded.shape, folded.backend]).toEqual([2, [2], backend]);
      tf.tidy(() => expectClose(folded.forward(), [1, 0, Math.E, 0, 1, -3, 2, -4]));
      return folded;
    });
    expect(() => foldParameters([params.tensor([1]), params.tensor([1, 2])])).toThrow(/Graph 1 has the shape \[2\]/);
    expect(() => foldParameters([])).toThrow(CircuitError);
  });
});
