import type { LinkedPlan } from '@tensorweave/backend/internal';
import { sizeOf, TraceError } from '@tensorweave/host/internal';
import { copyBytes, I32, loop } from '@tensorweave/kernels';
import { bytesPer, type PlanStep, prepareStep, type Recording, SPARE_BYTES } from '@tensorweave/kernels/internal';
import { OTHER_STEPS, type Site } from './other-steps.js';

const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };

/** The address of a copy of `values` that model.wasm starts with. */
export function constantIn({ heap }: Recording, { buffer, byteOffset, byteLength }: ArrayBufferView): number {
  const address = heap.allocate(byteLength + SPARE_BYTES);
  new Uint8Array(heap.memory.buffer).set(new Uint8Array(buffer, byteOffset, byteLength), address);
  return address;
}

function fill({ buffer, dtype, size, values }: PlanStep & { kind: 'fill' }, site: Site): () => void {
  const [start, bytes] = [site.addresses[buffer], size * bytesPer(dtype)];
  if (typeof values !== 'number') {
    const source = site.constant(ARRAYS[dtype].from(values));
    return () => copyBytes(I32.of(start), I32.of(source), bytes);
  }
  const [word] = new Int32Array(new ARRAYS[dtype](4).fill(values).buffer);
  return () => loop(start, start + bytes, 4, (at) => I32.of(word).store(at));
}

/** Makes a plan a routine of the recording. An input without an address in `given` gets one. */
export function recordPlan(
  recording: Recording,
  linked: LinkedPlan,
  given: readonly (number | undefined)[],
  fault: number,
): { routine: string; addresses: number[] } {
  const [{ plan }, { heap }] = [linked, recording];
  const arena = heap.allocate(plan.arenaBytes);
  const addresses = plan.buffers.map(({ offset, shape, dtype }, i) => {
    if (!(dtype in ARRAYS)) throw new TraceError(`exportFunction cannot export a tensor of ${dtype}.`);
    return offset === undefined
      ? (given[i] ?? heap.allocate(sizeOf(shape) * bytesPer(dtype) + SPARE_BYTES))
      : arena + offset;
  });
  const site: Site = { linked, recording, addresses, fault, constant: (values) => constantIn(recording, values) };
  // A product writes its tables to its scratch memory, and they must last.
  const workspace = { memory: heap.memory, scratch: (bytes: number) => heap.allocate(bytes) };
  const refused = new Set<string>();
  const routine = recording.routine(() => {
    for (const step of plan.steps) {
      if (step.kind === 'fill') recording.emit(fill(step, site));
      else if (step.kind !== 'backend') prepareStep(step, 1, recording.target)(workspace, addresses);
      else {
        const code = OTHER_STEPS[step.name]?.(step, site);
        if (code) recording.emit(code);
        else refused.add(step.name);
      }
    }
  });
  if (refused.size === 0) return { routine, addresses };
  throw new TraceError(
    `exportFunction cannot export ${[...refused].join(', ')}, which only tfjs runs. ` +
      'Write that part with other operations, or do it outside the function.',
  );
}
