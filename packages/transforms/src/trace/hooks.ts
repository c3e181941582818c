// While a function is traced, the active recorder is told what tfjs and Math.random do.
import {
  activeTracer,
  type CustomGradientHandler,
  observeTfjs,
  replaceDraw,
  wrapMethod,
} from '@tensorweave/backend/internal';
import type { Recorder } from './recorder.js';

export const activeRecorder = (): Recorder | undefined => activeTracer() as Recorder | undefined;

/** Unseeded, tf.randomNormal, tf.dropout and their kin take their seeds from Math.random. */
function observeMathRandom(): () => void {
  return wrapMethod(Math, 'random', (original) => () => {
    const recorder = activeRecorder();
    if (recorder?.nextKey) replaceDraw(recorder.nextKey, () => recorder.noteMathRandom());
    else recorder?.noteMathRandom();
    return original();
  });
}

let installed = false;

export function withHooks<T>(onCustomGradient: CustomGradientHandler, work: () => T): T {
  if (installed) return work();
  const removers = [...observeTfjs(onCustomGradient), observeMathRandom()];
  installed = true;
  try {
    return work();
  } finally {
    installed = false;
    removers.forEach((remove) => remove());
  }
}
