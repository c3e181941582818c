import { checkOptions as checkAnyOptions, unknownNames } from '@tensorweave/host/internal';
import { CircuitError, show } from '../errors.js';

export { sameShape as sameList, sizeOf } from '@tensorweave/host/internal';

export type Shape = readonly number[];

const LARGEST_INDEX = 2 ** 31 - 1;
const NO_INPUTS: readonly number[] = Object.freeze([]);

export function checkInteger(name: string, value: unknown, min: number, max = LARGEST_INDEX): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return value as number;
  const range = max === LARGEST_INDEX && !((value as number) > max) ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new CircuitError(`${name} must be a whole number ${range}, but got ${show(value)}.`);
}

export function checkFinite(name: string, value: unknown): number {
  if (Number.isFinite(value)) return value as number;
  throw new CircuitError(`${name} must be a finite number, but got ${show(value)}.`);
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw new CircuitError(`${name} must be true or false, but got ${show(value)}.`);
}

export function checkList(name: string, value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw new CircuitError(`${name} must be a list, but got ${show(value)}.`);
}

export function checkObject(name: string, value: unknown): Readonly<Record<string, unknown>> {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new CircuitError(`${name} must be an object, but got ${show(value)}.`);
}

export function checkChoice<T extends string>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw new CircuitError(`${name} must be one of ${choices.join(', ')}, but got ${show(value)}.`);
}

/** Refuses a field of a layer, a document or the like that is in neither list, since it would be ignored. */
export function checkFields(value: object, known: readonly string[], alsoKnown: readonly string[] = []): void {
  for (const field of unknownNames(value, known)) {
    if (alsoKnown.includes(field)) continue;
    throw new CircuitError(`${show(field)} is not one of the fields ${[...known, ...alsoKnown].join(', ')}.`);
  }
}

/** All that circuits refuse is a `CircuitError`, options too. */
export const checkOptions = (call: string, options: unknown, known: readonly string[]): unknown =>
  checkAnyOptions(call, options, known, { Refusal: CircuitError });

/** A frozen copy of `inputs`, which must all be positions before `position`. That rules out cycles. */
export function checkInputs(inputs: unknown, position: number): readonly number[] {
  if (inputs === undefined || inputs === NO_INPUTS) return NO_INPUTS;
  const list = [...checkList('inputs', inputs)] as number[];
  for (const input of list) {
    if (Number.isInteger(input) && input >= 0 && input < position) continue;
    throw new CircuitError(
      `inputs must be the positions of earlier entries, below ${position}, but got ${show(input)}.`,
    );
  }
  return Object.freeze(list);
}
