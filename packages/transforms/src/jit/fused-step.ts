import { Loop, packFloats } from '@tensorweave/backend/internal';
import type { Element, LoopInput, Packed } from '@tensorweave/backend/internal';
import { F32x4, I32x4 } from '@tensorweave/kernels';
import type { Node, Value } from '../trace/graph.js';
import type { Step } from '../trace/replay.js';
import { isPositions } from './schedule.js';
import type { Group } from './schedule.js';
import { stretch } from './views.js';
import type { View } from './views.js';

/** Gives an operand inside the loop, from the loaded inputs and the members computed so far. */
type Operand = (loaded: Packed[], computed: Map<Value, Packed>) => Packed;

function immediate({ dtype }: Value, constant: number): Packed {
  if (dtype === 'float32') return packFloats(F32x4.of(constant));
  return dtype === 'bool'
    ? { dtype, lanes: I32x4.of(constant ? -1 : 0) }
    : { dtype: 'int32', lanes: I32x4.of(constant) };
}

/** Compiles a group into one SIMD loop on the active backend. */
export function fusedStep({ shape, members, outputs }: Group, madeBy: ReadonlyMap<Value, Node>): Step {
  const own = new Map(members.map((member) => [member.node.outputs[0], member]));
  const ports: (LoopInput & { base: Value; key: string })[] = [];

  function operandFor({ base, strides, offset }: View, input: Value): Operand {
    const { constant } = base;
    if (typeof constant === 'number') return () => immediate(base, constant);
    if (own.has(base)) return (_, computed) => computed.get(base)!;
    const element = isPositions(madeBy.get(base)) ? 'position' : (base.dtype as Element);
    const steps = stretch(strides, input.shape, shape);
    const key = `${offset} ${steps}`;
    const known = ports.findIndex((port) => port.base === base && port.key === key);
    const index = known >= 0 ? known : ports.push({ base, key, element, strides: steps, offset }) - 1;
    return (loaded) => loaded[index];
  }

  const operands = members.map(({ node, reads }) => reads.map((view, i) => operandFor(view, node.inputs[i])));
  const loop = new Loop((loaded) => {
    const computed = new Map<Value, Packed>();
    members.forEach(({ node, rule }, i) =>
      computed.set(node.outputs[0], rule(...operands[i].map((get) => get(loaded, computed)))),
    );
    return outputs.map((value) => computed.get(value)!);
  });
  const written = outputs.map((value) => ({
    element: value.dtype as Element,
    shape: value.shape,
    reduce: own.get(value)!.reduce,
  }));
  const run = loop.plan(shape, ports, written);
  const inputs = [...new Set(ports.filter(({ element }) => element !== 'position').map(({ base }) => base))];
  const sources = ports.map(({ base }) => inputs.indexOf(base));
  return { inputs, outputs, run: (tensors) => run(sources.map((source) => tensors[source])) };
}
