import { describeOnBackends, expectClose, expectNoLeak } from '../../../../tools/testing/tensors.js';
import { assignLazily, detach, discardVariable, lazyVariable, tf, variableVersion } from '../index.js';

const filling = (value: number) => jest.fn((into: Float32Array) => void into.fill(value));

describeOnBackends('lazy variables', () => {
  it('runs only the last fill, once, when the values are used', () => {
    expectNoLeak(() => {
      const [first, second] = [filling(1), filling(2)];
      const variable = lazyVariable([3], first);
      const version = variableVersion(variable);
      assignLazily(variable, second);
      expect(variableVersion(variable)).not.toBe(version);
      expect(second).not.toHaveBeenCalled();
      tf.tidy(() => expectClose(tf.add(variable, variable), [4, 4, 4]));
      expect([first.mock.calls.length, second.mock.calls.length]).toEqual([0, 1]);
      return variable;
    });
  });

  it('leaves earlier handles as they were, and yields to an ordinary assignment', () => {
    expectNoLeak(() =>
      tf.tidy(() => {
        const variable = lazyVariable([2], filling(1));
        const before = detach(variable);
        assignLazily(variable, filling(2));
        const version = variableVersion(variable);
        variable.assign(tf.tensor([5, 6]));
        expect(variableVersion(variable)).not.toBe(version);
        expectClose(variable, [5, 6]);
        expectClose(before, [1, 1]);
        const unused = filling(3);
        assignLazily(variable, unused);
        discardVariable(variable);
        expect(unused).not.toHaveBeenCalled();
      }),
    );
  });
});
