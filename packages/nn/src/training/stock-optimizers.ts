import { tf } from '@tensorweave/backend';
import { AdamW } from './adam-w.js';

/**
 * These keep all that changes from step to step in variables. Another optimizer may not, nor one whose `applyGradients`
 * was replaced, and so those are never traced.
 */
export const isStock = (optimizer: tf.Optimizer): boolean =>
  !Object.hasOwn(optimizer, 'applyGradients') &&
  [
    AdamW,
    tf.AdadeltaOptimizer,
    tf.AdagradOptimizer,
    tf.AdamOptimizer,
    tf.AdamaxOptimizer,
    tf.MomentumOptimizer,
    tf.RMSPropOptimizer,
    tf.SGDOptimizer,
  ].some((stock) => stock === optimizer.constructor);
