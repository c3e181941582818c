import { endLoanForTfjs } from './engine/commonjs-globals.js';
import * as tf from '@tensorflow/tfjs-core';
// tfjs-core has no gradients of its own in Node, and tfjs-layers is the lightest package that registers them.
import * as tfLayers from '@tensorflow/tfjs-layers';

endLoanForTfjs();

export { tf, tfLayers };

/** tfjs's insides, which no other package may touch. */
export const engine: ReturnType<typeof tf.engine> = /* @__PURE__ */ tf.engine();
