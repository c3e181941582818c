/** As written, or as TypeScript, esbuild, swc and Babel lower it for older targets. */
const PRIVATE_ACCESS = /this\.#|_(class_?)?private_?(field_?)?(get|add|init)/i;
const privateByPrototype = new WeakMap<object, boolean>();

/** Only a constructor can give an object `#private` members, so such an object cannot be copied. */
export function hasPrivateMembers(object: object): boolean {
  const prototype = Object.getPrototypeOf(object) as object | null;
  if (!prototype) return false;
  let found = privateByPrototype.get(prototype);
  if (found === undefined) {
    found = PRIVATE_ACCESS.test(String(prototype.constructor)) || hasPrivateMembers(prototype);
    privateByPrototype.set(prototype, found);
  }
  return found;
}
