import { InputRangeError } from '@tensorweave/host';
import { asDamage, DamageError, FileError } from './errors.js';

it('tells damage from a refusal by its class, whatever the form of the message', () => {
  for (const message of ['Too long', 'it is too long.']) {
    for (const damage of [new RangeError(message), new TypeError(message), new DamageError(message)]) {
      expect(asDamage(damage, 'its footer')).toMatchObject({ message: `its footer is damaged (${message}).` });
    }
    const refusal = new InputRangeError(message);
    expect(asDamage(refusal)).toBe(refusal);
  }
});

it("gives a FileError the system's code, or else its own", () => {
  expect(new FileError('a', 'b', { cause: { code: 'ENOENT' } }).code).toBe('ENOENT');
  expect(new FileError('a', 'b', { cause: new InputRangeError('c') }).code).toBe('TW_FILE');
  expect(new FileError('a', 'b').code).toBe('TW_FILE');
});
