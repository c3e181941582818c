import { selectBackend } from '@tensorweave/backend';
import { describeOnBackends } from '../../../../tools/testing/tensors.js';

/** CI names the backends, and has more time than `npm test`. */
export const THOROUGH = process.env.TENSORWEAVE_TEST_BACKENDS !== undefined;

/** A costly suite. It runs on wasm alone unless backends are named. */
export function describeSweep(title: string, body: () => void): void {
  if (THOROUGH) return describeOnBackends(title, body);
  describe(title, () => {
    beforeAll(() => selectBackend('wasm'));
    body();
  });
}

/** Every case when there is time, and else every fifth. */
export const affordable = <Case>(cases: Case[]): Case[] => cases.filter((_, i) => THOROUGH || i % 5 === 0);
