import { checkInteger, checkOptions } from '@tensorweave/tensordict/internal';
import { checkRange } from './check-range.js';

/** What the learning rate is multiplied by, after this many updates. */
export type Schedule = (updates: number) => number;

/** Rises in a straight line, and reaches 1 at the last of the first `steps` updates. */
export function warmUp(steps: number): Schedule {
  checkInteger('warmUp: steps', steps, 0);
  return (updates) => Math.min(1, (updates + 1) / steps);
}

/** After any `warmUp`, falls along half a cosine to `floor`, by default 0, which holds once `steps` updates are made. */
export function cosine(options: { steps: number; warmUp?: number; floor?: number }): Schedule {
  const { steps, warmUp: rising = 0, floor = 0 } = checkOptions('cosine', options, ['steps', 'warmUp', 'floor']);
  const rise = warmUp(rising);
  checkInteger('cosine: steps', steps, rising + 1);
  checkRange('cosine: floor', floor);
  return (updates) => {
    if (updates < rising) return rise(updates);
    const progress = Math.min(1, (updates - rising) / (steps - rising));
    return floor + ((1 - floor) * (1 + Math.cos(Math.PI * progress))) / 2;
  };
}

/** Multiplies by `factor`, by default 0.1, after `every` so many updates. */
export function stepDecay(options: { every: number; factor?: number }): Schedule {
  const { every, factor = 0.1 } = checkOptions('stepDecay', options, ['every', 'factor']);
  checkInteger('stepDecay: every', every, 1);
  checkRange('stepDecay: factor', factor);
  return (updates) => factor ** Math.floor(updates / every);
}
