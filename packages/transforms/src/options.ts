/** Refuses options that would be ignored, such as JAX's positional `in_axes`. */
export function checkOptions(transform: string, options: unknown, known: readonly string[]): void {
  const expected = `${transform} takes the options { ${known.join(', ')} }`;
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new TypeError(`${expected}, but got ${JSON.stringify(options)}.`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`${expected}, but got ${unknown}.`);
}
