import { CircuitError, show } from '../../errors.js';

export interface EmOptions {
  /** Added to every count of a weight, category, success and failure. Default 0. */
  pseudocount?: number;
  /** How far to move from the old values to the new, from 0 to 1. Default 1. */
  stepSize?: number;
  /** Keeps a Gaussian that has only one value to explain from collapsing. Default 1e-6. */
  minStddev?: number;
}

export interface AdamOptions {
  /** Default 0.01. */
  learningRate?: number;
  /** Default 0.9. */
  beta1?: number;
  /** Default 0.999. */
  beta2?: number;
  /** Default 1e-8. */
  epsilon?: number;
}

export const EM_OPTIONS = ['stepSize', 'pseudocount', 'minStddev'] as const;
export const ADAM_OPTIONS = ['learningRate', 'beta1', 'beta2', 'epsilon'] as const;

function check(name: string, value: number, holds: boolean, rule: string): void {
  if (!(holds && Number.isFinite(value))) throw new CircuitError(`${name} must be ${rule}, but got ${show(value)}.`);
}

export function emSettings({ pseudocount = 0, stepSize = 1, minStddev = 1e-6 }: EmOptions): Required<EmOptions> {
  check('pseudocount', pseudocount, pseudocount >= 0, '0 or more');
  check('stepSize', stepSize, stepSize >= 0 && stepSize <= 1, 'from 0 to 1');
  check('minStddev', minStddev, minStddev > 0, 'positive');
  return { pseudocount, stepSize, minStddev };
}

export function adamSettings({
  learningRate = 0.01,
  beta1 = 0.9,
  beta2 = 0.999,
  epsilon = 1e-8,
}: AdamOptions): Required<AdamOptions> {
  check('learningRate', learningRate, learningRate >= 0, '0 or more');
  check('beta1', beta1, beta1 >= 0 && beta1 < 1, 'at least 0 and under 1');
  check('beta2', beta2, beta2 >= 0 && beta2 < 1, 'at least 0 and under 1');
  check('epsilon', epsilon, epsilon > 0, 'positive');
  return { learningRate, beta1, beta2, epsilon };
}

export type AdamStepSettings = Record<'beta1' | 'beta2' | 'epsilon' | 'stepSize', number>;

/** With the bias corrections of `step`, counted from 1. */
export function adamStepSettings(options: AdamOptions, step: number): AdamStepSettings {
  const { learningRate, beta1, beta2, epsilon } = adamSettings(options);
  const correction = Math.sqrt(1 - beta2 ** step);
  return { beta1, beta2, epsilon: epsilon * correction, stepSize: (learningRate * correction) / (1 - beta1 ** step) };
}
