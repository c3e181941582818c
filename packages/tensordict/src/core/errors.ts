import { editDistance, showShape } from '@tensorweave/host/internal';

export { describe, showShape } from '@tensorweave/host/internal';

/** A shape that does not fit a batch size, a dim or another shape. */
export class ShapeError extends Error {
  override readonly name = 'ShapeError';
  readonly code = 'TW_SHAPE';
}

/** A key that is missing, malformed or already taken. */
export class KeyError extends Error {
  override readonly name = 'KeyError';
  readonly code = 'TW_KEY';
}

/** An index that is out of range or malformed. */
export class IndexError extends Error {
  override readonly name = 'IndexError';
  readonly code = 'TW_INDEX';
}

/** A change to the entries of a locked tensordict. */
export class LockError extends Error {
  override readonly name = 'LockError';
  readonly code = 'TW_LOCK';
}

/** A use of a tensordict or tensor that was freed. */
export class DisposedError extends Error {
  override readonly name = 'DisposedError';
  readonly code = 'TW_DISPOSED';
}

export function showKey(path: readonly string[]): string {
  return path.length === 1 ? JSON.stringify(path[0]) : showShape(path.map((part) => JSON.stringify(part)));
}

export function batchMismatch(
  path: readonly string[],
  shape: readonly number[],
  batch: readonly number[],
  remedy = 'Reshape the value, or wrap it in UnbatchedTensor if every row shares it.',
): Error {
  return new ShapeError(
    `Cannot set ${showKey(path)}: its shape ${showShape(shape)} does not start with the batch size ` +
      `${showShape(batch)}. ${remedy}`,
  );
}

export function locked(action: string, isFrozen = false): Error {
  if (isFrozen) return new LockError(`Cannot ${action}: its class is frozen. Use replace, which gives a new instance.`);
  return new LockError(
    `Cannot ${action}: the tensordict is locked. Write in place with set_, use withUnlocked, or work on a clone.`,
  );
}

/** Names the entry at `path`, or else the tensordict that has `batchSize`. */
export function disposed(path: readonly string[], batchSize: readonly number[] = []): Error {
  const what = path.length ? `entry ${showKey(path)}` : `tensordict of batch size ${showShape(batchSize)}`;
  return new DisposedError(
    `The ${what} is disposed. It was freed by dispose(), or by ` +
      'the end of the tidy that made it: return it from that tidy, or call keep().',
  );
}

const KEYS_SHOWN = 12;

/** `Did you mean ...? The keys are ...`, for a key that is not among `present`. */
export function suggestKey(key: string, present: readonly string[]): string {
  if (present.length === 0) return 'There are no keys at that level.';
  const fold = (text: string): string => text.slice(0, 64).toLowerCase();
  let [nearest, least]: [string | undefined, number] = [undefined, Math.max(2, key.length / 2) + 0.5];
  for (const candidate of present) {
    const distance = editDistance(fold(key), fold(candidate));
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  const listed = present.slice(0, KEYS_SHOWN).map((name) => showKey([name]));
  const more = present.length > KEYS_SHOWN ? ` and ${present.length - KEYS_SHOWN} more` : '';
  const hint = nearest === undefined ? '' : `Did you mean ${showKey([nearest])}? `;
  return `${hint}The keys at that level are ${listed.join(', ')}${more}.`;
}

/** `present` lists the keys of the level where `path[level]` was sought. */
export function missingKey(path: readonly string[], present: readonly string[], level = path.length - 1): Error {
  const parts = path[level].split('.');
  const nested = parts.length > 1 && present.includes(parts[0]) ? ` A nested key is an array: ${showKey(parts)}.` : '';
  return new KeyError(`There is no entry ${showKey(path)}. ${suggestKey(path[level], present)}${nested}`);
}
