import { LOG_WEIGHT, NON_NEGATIVE, vector } from '../core/parameters.js';
import type { Numeric, ParameterSpec, Validated } from '../core/parameters.js';

/** Exactly one of the two. */
export type LogitsOrProbs = Validated &
  ({ logits: Numeric; probs?: undefined } | { probs: Numeric; logits?: undefined });

/** The spec of whichever of the two was given, or `undefined` unless exactly one was. */
export function eitherSpec(
  args: LogitsOrProbs | undefined,
  logits: ParameterSpec,
  probs: ParameterSpec,
): Record<string, ParameterSpec> | undefined {
  if ((args?.logits === undefined) === (args?.probs === undefined)) return undefined;
  return args?.logits === undefined ? { probs } : { logits };
}

/** For the weights of categories, which need not be normalised. */
export const weightSpecs = (args: LogitsOrProbs): Record<string, ParameterSpec> | undefined =>
  eitherSpec(args, vector(LOG_WEIGHT), vector(NON_NEGATIVE));

/** The name of the one that was given. */
export const weightName = (args: LogitsOrProbs): string => (args.logits === undefined ? 'probs' : 'logits');

export const EXACTLY_ONE = 'pass exactly one of logits and probs.';
