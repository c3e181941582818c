// Turns a loop's body into steps that the addon takes over a block of values at a time, each in one tight loop.
import { KernelError } from '@tensorweave/host/internal';
import { bitsOf, type Listing } from '../../emit/record.js';

/** Slots are numbered: first the uniform ones, which hold one vector, and then those that hold a block. */
export interface BlockProgram {
  readonly uniformSlots: number;
  readonly slots: number;
  /** The slot of each input, and then of each output. */
  readonly ports: readonly number[];
  /** Steps of five words: the operation, and the slots of its result and of three operands. `setup` runs once. */
  readonly setup: readonly number[];
  readonly steps: readonly number[];
}

interface Value {
  readonly uniform: boolean;
  /** The last step that names it. */
  last: number;
  slot?: number;
}

interface Step {
  name: string;
  result?: Value;
  operands: Value[];
  /** The bits of a constant, or where a skip lands. */
  word?: number;
}

const CONSTANTS = ['ints_of', 'floats_of', 'i32_of'];

/** Drops needless copies, shares constants, and turns `when(mask.any())` into a skip. */
function toSteps({ statements, results }: Listing, inputs: readonly Value[]): { steps: Step[]; outputs: Value[] } {
  const writes = new Map<number | undefined, number>();
  for (const { target } of statements) writes.set(target, (writes.get(target) ?? 0) + 1);
  const changes = (local: number | undefined): boolean => writes.get(local)! > 1;
  const values = [...inputs];
  const constants = new Map<number, Value>();
  const steps: Step[] = [];
  // A variable that `patch` has finished with can stand for its copies.
  const lastWrites = new Map(statements.map(({ target }, i) => [target, i]));

  statements.forEach(({ instruction: { name, constant }, operands: locals, target }, position) => {
    const operands = locals.map((local) => values[local]);
    const settled = !changes(target) && (lastWrites.get(locals[0]) ?? -1) < position;
    if ((name === 'copy' && settled) || name === 'ints_any') values[target!] = operands[0];
    else if (name === 'if') steps.push({ name: 'skip', operands });
    else if (name === 'end') steps.push({ name: 'landing', operands: [] });
    else if (CONSTANTS.includes(name)) {
      const word = name === 'floats_of' ? bitsOf(constant!) : constant! | 0;
      if (!constants.has(word)) {
        constants.set(word, { uniform: true, last: Infinity });
        steps.push({ name: 'constant', result: constants.get(word), operands: [], word });
      }
      values[target!] = constants.get(word)!;
    } else {
      values[target!] ??= { uniform: !changes(target) && operands.every(({ uniform }) => uniform), last: 0 };
      steps.push({ name, result: values[target!], operands });
    }
  });
  // An output gets a block of its own, so that storing one cannot change another.
  const outputs = results.map((local) => {
    const value = values[local];
    if (!value.uniform && !inputs.includes(value)) return value;
    const result = { uniform: false, last: 0 };
    steps.push({ name: 'copy', result, operands: [value] });
    return result;
  });
  return { steps, outputs };
}

/** A product that only the next sum reads is done within it. It is still rounded twice, so no result changes. */
function joinProductsToSums(steps: readonly Step[], outputs: readonly Value[]): Step[] {
  const mentions = new Map<Value | undefined, number>();
  for (const value of [...outputs, ...steps.flatMap(({ result, operands }) => [result, ...operands])])
    mentions.set(value, (mentions.get(value) ?? 0) + 1);
  const joined: Step[] = [];
  for (const step of steps) {
    const product = joined.at(-1);
    const side = product?.name === 'floats_mul' ? step.operands.indexOf(product.result!) : -1;
    if (step.name !== 'floats_add' || side < 0 || mentions.get(product!.result) !== 2) joined.push(step);
    else
      joined[joined.length - 1] = {
        ...step,
        name: 'mul_then_add',
        operands: [...product!.operands, step.operands[1 - side]],
      };
  }
  return joined;
}

/** `uniformInputs` says which inputs are the same throughout. `codes` numbers the operations that the addon has. */
export function blockProgram(
  listing: Listing,
  uniformInputs: readonly boolean[],
  codes: ReadonlyMap<string, number>,
): BlockProgram {
  const inputs = uniformInputs.map((uniform): Value => ({ uniform, last: Infinity }));
  const { steps: all, outputs } = toSteps(listing, inputs);
  const setup = all.filter(({ result }) => result?.uniform);
  const steps = joinProductsToSums(
    all.filter(({ result }) => !result?.uniform),
    outputs,
  );

  let slots = 0;
  for (const value of [...inputs.filter(({ uniform }) => uniform), ...setup.map(({ result }) => result!)])
    value.slot = slots++;
  const uniformSlots = slots;
  for (const input of inputs) input.slot ??= slots++;
  steps.forEach(({ result, operands }, i) => {
    for (const value of result ? [result, ...operands] : operands) value.last = Math.max(value.last, i);
  });
  for (const output of outputs) output.last = Infinity;
  const spare: number[] = [];
  const skips: Step[] = [];
  const taken: Step[] = [];
  steps.forEach((step, i) => {
    const { name, result, operands } = step;
    for (const value of new Set(operands)) if (value.last === i && !value.uniform) spare.push(value.slot!);
    if (result) result.slot ??= spare.pop() ?? slots++;
    if (name === 'skip') skips.push(step);
    if (name === 'landing') skips.pop()!.word = taken.length;
    else taken.push(step);
  });

  const encode = ({ name, result, operands: [a, b, c], word }: Step): number[] => {
    if (!codes.has(name))
      throw new KernelError(`A native loop cannot do ${name}. Keep its body to vector arithmetic and patch.`);
    return [codes.get(name)!, result?.slot ?? 0, a?.slot ?? 0, b?.slot ?? 0, word ?? c?.slot ?? 0];
  };
  const ports = [...inputs, ...outputs].map(({ slot }) => slot!);
  return { uniformSlots, slots, ports, setup: setup.flatMap(encode), steps: taken.flatMap(encode) };
}
