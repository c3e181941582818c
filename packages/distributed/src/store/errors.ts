/** The server cannot be reached or refuses, or the store is not there. It never holds the password. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
  readonly code = 'TW_STORE';
}
