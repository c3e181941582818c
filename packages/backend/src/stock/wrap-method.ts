/** Replaces a method, and gives the function that puts it back. */
export function wrapMethod<T extends object, K extends keyof T>(
  owner: T,
  key: K,
  around: (original: T[K]) => T[K],
): () => void {
  const own = Object.getOwnPropertyDescriptor(owner, key);
  owner[key] = around(owner[key]);
  return () => void (own ? (owner[key] = own.value) : delete owner[key]);
}
