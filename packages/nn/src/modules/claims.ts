// As in a tfjs model, a part that several modules share is freed with the last of them.
import { tf, tree } from '@tensorweave/backend';
import { canDisposeLayer } from '@tensorweave/backend/internal';
import { isTensorCollection } from '@tensorweave/tensordict';
import { isLayer, isModel } from '../networks/layers.js';

interface Part {
  dispose(): unknown;
}

const counts = new WeakMap<object, number>();

export const isClaimed = (part: object): boolean => (counts.get(part) ?? 0) > 0;

/** The things with a `dispose` method in arrays and plain objects. */
export function disposablesIn(value: unknown): Part[] {
  if (Array.isArray(value) || tree.isPlainObject(value)) return Object.values(value).flatMap(disposablesIn);
  return typeof (value as Partial<Part> | null | undefined)?.dispose === 'function' ? [value as Part] : [];
}

/** Tensors, variables and circuits that were passed in stay the caller's, and a layer of a model stays the model's. */
function canClaim(part: Part): boolean {
  if (isLayer(part)) return isModel(part) || part.inboundNodes.length === 0;
  return isTensorCollection(part) || !(part instanceof tf.Tensor || 'variables' in part);
}

/** Takes a share in each part, and lists those parts. */
export function claim(parts: unknown): Part[] {
  const claimed = disposablesIn(parts).filter(canClaim);
  for (const part of claimed) counts.set(part, (counts.get(part) ?? 0) + 1);
  return claimed;
}

export function release(part: Part): void {
  counts.set(part, counts.get(part)! - 1);
}

/** Frees a part unless a module has a share in it. */
export function freeIfUnclaimed(part: Part): void {
  if (isClaimed(part) || (part as { isDisposed?: boolean }).isDisposed) return;
  if (!isLayer(part) || canDisposeLayer(part)) part.dispose();
}
