// A loop's body as plain data, which any target can write out again.
import { compute, currentBody, type Local, op } from '../emit/body.js';
import { patch } from '../emit/interleave.js';
import { formulas } from '../emit/precompiled.js';
import { I32 } from '../emit/scalars.js';
import { F32x4, I32x4 } from '../emit/vectors.js';
import { bitsOf, record } from '../emit/record.js';
import type { LoopBody, LoopPort } from '../targets/target.js';

/** An instruction's name, the number of its result or −1, and those of its operands. A constant has its bits there. */
type Line = readonly [name: string, result: number, ...operands: number[]];

/** Values are numbered, and the inputs come first. */
export interface LoopProgram {
  readonly lines: readonly Line[];
  readonly results: readonly number[];
  /** The precompiled formulas that it names, written out, for a process that has not loaded their packages. */
  readonly formulas?: Readonly<Record<string, LoopProgram>>;
}

export function recordProgram(inputs: readonly LoopPort['element'][], body: LoopBody): LoopProgram {
  const types = inputs.map((element) => (element === 'float32' ? F32x4 : I32x4));
  const { statements, results } = record(types, (values) => body(values as F32x4[]), {
    lanes: 4,
    precompiled: formulas,
  });
  const lines = statements.map(({ instruction: { name, constant }, operands, target = -1 }): Line => {
    if (name === 'floats_of') return ['ints_of', target, bitsOf(constant!)];
    return [name, target, ...(constant === undefined ? operands : [constant | 0])];
  });
  const used = lines.map(([name]) => name).filter((name) => formulas.has(name));
  return { lines, results, formulas: Object.fromEntries(used.map((name) => [name, programOfFormula(name)])) };
}

const formulaPrograms = new Map<string, LoopProgram>();

function programOfFormula(name: string): LoopProgram {
  const { inputs, write } = formulas.get(name)!;
  const elements = inputs.map((type) => (type === F32x4 ? 'float32' : 'int32'));
  if (!formulaPrograms.has(name))
    formulaPrograms.set(
      name,
      recordProgram(elements, (values) => [write(...values) as F32x4]),
    );
  return formulaPrograms.get(name)!;
}

const asFloats = ({ local, copies }: Local): F32x4 => new F32x4(local, copies);
const asInts = ({ local, copies }: Local): I32x4 => new I32x4(local, copies);

function writeLine(name: string, operands: Local[], writtenOut?: LoopProgram): Local {
  if (name === 'copy' || name === 'ints_any') return operands[0];
  if (name === 'ints_select') return asInts(operands[2]).select(asInts(operands[0]), asInts(operands[1]));
  const formula = formulas.get(name);
  if (writtenOut && currentBody().precompiled?.has(name)) return compute(F32x4, operands, op(name, []));
  if (formula) return formula.write(...operands.map(({ local, copies }, i) => new formula.inputs[i](local, copies)));
  if (writtenOut) return bodyOf(writtenOut)(operands.map(asFloats))[0];
  // Any other is named after its method: `floats_at_most` is `F32x4.atMost`.
  const [kind, first, ...rest] = name.split('_');
  const method = first + rest.map((word) => word[0].toUpperCase() + word.slice(1)).join('');
  const self = (kind === 'floats' ? asFloats : asInts)(operands[0]);
  return (self as unknown as Record<string, (...others: Local[]) => Local>)[method](...operands.slice(1));
}

export function bodyOf({ lines, results, formulas: writtenOut }: LoopProgram): LoopBody {
  return (inputs) => {
    const values: Local[] = [...inputs];
    const run = (start: number, end: number): void => {
      for (let at = start; at < end; at++) {
        const [name, result, ...operands] = lines[at];
        if (name === 'ints_of' || name === 'i32_of') values[result] = (name === 'i32_of' ? I32 : I32x4).of(operands[0]);
        else if (name === 'if') at = runPatch(at);
        else
          values[result] = writeLine(
            name,
            operands.map((operand) => values[operand]),
            writtenOut?.[name],
          );
      }
    };
    // A `patch` is an `if` whose last lines select between the rare and the usual value, and store that.
    const runPatch = (start: number): number => {
      let end = start;
      for (let depth = 1; depth > 0; depth += Number(lines[end][0] === 'if') - Number(lines[end][0] === 'end')) end++;
      const [[, , rare, usual, mask], [, variable]] = [lines[end - 2], lines[end - 1]];
      const whenRare = (): F32x4 => (run(start + 1, end - 2), asFloats(values[rare]));
      values[variable] = patch(asFloats(values[usual]), asInts(values[mask]), whenRare);
      return end;
    };
    run(0, lines.length);
    return results.map((result) => asFloats(values[result]));
  };
}
