import { F32x4, I32x4 } from '../../emit/vectors.js';
import { availableThreads } from '../../runtime/features.js';
import type { LoopBody, LoopNest, PlannedLoop } from '../target.js';
import { bytesIn, type InstructionSet } from './addon.js';
import { type BlockProgram, blockProgram } from './block-program.js';
import { record } from '../../emit/record.js';

// These follow the addon's `loop.h`, as does the order of a plan's words.
const ELEMENTS = { float32: 0, int32: 0, bool: 1, position: 2 };
const REDUCERS = { none: 0, sum: 1, max: 2, min: 3 };
const HEAD_WORDS = 7;
const STEP_WORDS = 5;

export function nativeLoop(
  set: InstructionSet,
  codes: ReadonlyMap<string, number>,
  body: LoopBody,
): (nest: LoopNest) => PlannedLoop {
  const programs = new Map<string, BlockProgram>();

  function programFor({ inputs, steps }: LoopNest): BlockProgram {
    const uniform = inputs.map((_, port) => steps.every((step) => step[port] === 0));
    const key = inputs.reduce((text, { element }, port) => text + element[0] + Number(uniform[port]), '');
    if (!programs.has(key)) {
      const types = inputs.map(({ element }) => (element === 'float32' ? F32x4 : I32x4));
      const target = { lanes: set.lanes, precompiled: codes };
      programs.set(
        key,
        blockProgram(
          record(types, (values) => body(values as F32x4[]), target),
          uniform,
          codes,
        ),
      );
    }
    return programs.get(key)!;
  }

  return (nest) => {
    const { inputs, outputs, lengths } = nest;
    const { uniformSlots, slots, ports, setup, steps } = programFor(nest);
    const words = [lengths.length, inputs.length, outputs.length, uniformSlots, slots];
    words.push(setup.length / STEP_WORDS, steps.length / STEP_WORDS, ...ports.map(() => 0), ...lengths);
    [...inputs, ...outputs].forEach(({ element, reduce }, port) => {
      words.push(ELEMENTS[element], REDUCERS[reduce ?? 'none'], ports[port]);
      for (const step of nest.steps) words.push(step[port]);
    });
    const plan = new Int32Array(words.concat(setup, steps));
    return (memory, addresses, threads = availableThreads()) => {
      for (let port = 0; port < ports.length; port++) plan[HEAD_WORDS + port] = addresses[port];
      set.loop(bytesIn(memory), plan, threads);
    };
  };
}
