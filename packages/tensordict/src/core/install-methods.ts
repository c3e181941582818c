// Puts the methods that other files define on the public classes.
import { InputError } from '@tensorweave/host/internal';
import type { NodeWrapper } from './wrapper.js';

/** Copies the methods and accessors of classes onto a prototype. */
export function installMethods(target: object, groups: readonly { prototype: object }[]): void {
  for (const { prototype } of groups) {
    for (const name of Reflect.ownKeys(prototype)) {
      if (name === 'constructor') continue;
      if (Object.hasOwn(target, name)) throw new InputError(`The method ${String(name)} is defined twice.`);
      Object.defineProperty(target, name, Object.getOwnPropertyDescriptor(prototype, name)!);
    }
  }
}

/** Adds a method that a table describes, as a class body would. */
export function defineMethod<Args extends unknown[]>(
  group: { prototype: object },
  name: string,
  method: (this: NodeWrapper, ...args: Args) => unknown,
): void {
  const value = Object.defineProperty(method, 'name', { value: name });
  Object.defineProperty(group.prototype, name, { value, writable: true, configurable: true });
}
