// Runs the kernels' tests on node:test, for a Node on which jest would be too slow or cannot load its compiler.
import { builtinModules, createRequire } from 'node:module';
import * as runner from 'node:test';
import { format } from 'node:util';

export { expect } from 'expect';

// Debian 12 has only Node 18 for ARM.
process.getBuiltinModule ??= (name) =>
  builtinModules.includes(name.slice(5)) ? createRequire(__filename)(name) : undefined;
for (const { prototype } of [Array, Object.getPrototypeOf(Int8Array)]) {
  const add = (name, value) => prototype[name] || Object.defineProperty(prototype, name, { value });
  add('toReversed', function () {
    return this.slice().reverse();
  });
  add('toSorted', function (order) {
    return this.slice().sort(order);
  });
}

function withEach(define) {
  const each = (rows) => (title, body) =>
    rows
      .map((row) => [row].flat())
      .forEach((args) => define(format(title, ...args.slice(0, title.split('%').length - 1)), () => body(...args)));
  return Object.assign(define, { each });
}

export const describe = withEach((title, body) => runner.describe(title, body));
export const it = withEach((title, body) => runner.it(title, body));
export const afterAll = (body) => process.on('exit', body);
