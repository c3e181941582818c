export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Object.prototype differs between realms, so count the steps to the end of the chain.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Takes apart arguments whose options object may follow any of the optional ones. */
export function splitOptions<Positional extends unknown[], Options>(
  args: readonly unknown[],
): [Positional, Partial<Options>] {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const options = isPlainObject(given.at(-1)) ? given.pop() : {};
  return [given as Positional, options as Partial<Options>];
}
