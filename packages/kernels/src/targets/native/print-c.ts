// Prints kernels and formulas as C, for the addon's build. Each instruction is a function or macro of its `lanes.h`.
import type { Local, Statement } from '../../emit/body.js';
import { unroll } from '../../emit/control.js';
import { interleave } from '../../emit/interleave.js';
import type { Kernel } from '../../emit/kernel.js';
import { formulas } from '../../emit/precompiled.js';
import { F32, F64, I32 } from '../../emit/scalars.js';
import { bitsOf, record, type Listing } from '../../emit/record.js';

const TYPES: Record<number, string> = { [I32.typeCode]: 'uint32_t', [F32.typeCode]: 'float', [F64.typeCode]: 'double' };

function literal(name: string, value: number): string {
  if (name === 'f64_of') return `0x${new BigUint64Array(Float64Array.of(value).buffer)[0].toString(16)}ull`;
  return `${(name === 'f32_of' || name === 'floats_of' ? bitsOf(value) : value) >>> 0}u`;
}

/** The locals that hold results of float arithmetic. As integers, GCC would keep each sum of a loop in two registers. */
function floatLocals(statements: readonly Statement[]): Set<number> {
  const floats = new Set<number>();
  for (const { instruction, operands, target } of statements) {
    const { name } = instruction;
    if (name === 'copy' ? floats.has(operands[0]) : /^floats_(add|sub|mul|at_)/.test(name)) floats.add(target!);
  }
  return floats;
}

function printStatement({ instruction: { name, constant }, operands, target }: Statement, floats: Set<number>): string {
  const args = operands.map((local) =>
    floats.has(local) && name !== 'lanes_store' ? `((Lanes)v${local})` : `v${local}`,
  );
  if (name === 'if') return `if (${args}) {`;
  if (name === 'else') return '} else {';
  if (name === 'end') return '}';
  if (name === 'do') return 'do {';
  if (name === 'while') return `} while (${args});`;
  if (name === 'call') return `call(kernel_${constant}, ${args.join(', ')});`;
  if (name === 'call_at') return `call_at(${[args.pop(), ...args].join(', ')});`;
  if (constant !== undefined) args.push(literal(name, constant));
  const value = name === 'copy' ? args[0] : `${name}(${args.join(', ')})`;
  return target === undefined ? `${value};` : `v${target} = ${floats.has(target) ? `F(${value})` : value};`;
}

function printBody({ locals, statements }: Listing, parameters: number, argument: (i: number) => string): string {
  const floats = floatLocals(statements);
  const declare = (type: number, i: number): string =>
    `${TYPES[type] ?? (floats.has(i) ? 'Floats' : 'Lanes')} v${i} UNUSED = ${i < parameters ? argument(i) : '{0}'};`;
  return [...locals.map(declare), ...statements.map((each) => printStatement(each, floats))].join('\n');
}

/** The header that gives the addon these kernels, which take only integers, and every `precompiled` formula. */
export function printC(kernels: Readonly<Record<string, Kernel>>, lanes: number): string {
  const parts: string[] = [];
  // Vectors side by side, as many as the registers hold: see `interleave`.
  const group = lanes === 8 ? 2 : 4;
  for (const [name, { inputs, write }] of formulas) {
    const sideBySide = (values: Local[]): Local[] =>
      interleave(
        unroll(group, (v) => values.slice(v * inputs.length, (v + 1) * inputs.length)),
        (each) => [write(...each)],
      ).flat();
    const listing = record(unroll(group, () => inputs).flat(), sideBySide, { lanes });
    const body = printBody(
      listing,
      group * inputs.length,
      (i) => `${'abc'[i % inputs.length]}[${Math.floor(i / inputs.length)}]`,
    );
    const results = listing.results.map((local, v) => `results[${v}] = (Lanes)v${local};`);
    parts.push(`FORMULA(${name}) {\n${body}\n${results.join('\n')}\n}`);
  }

  const functions = Object.values(kernels);
  const functionIndex = (callee: object): number =>
    functions.includes(callee as Kernel) ? functions.indexOf(callee as Kernel) : functions.push(callee as Kernel) - 1;
  // Kernels that are called join the list while it is walked.
  for (const [index, each] of functions.entries()) {
    const [names, types] = [Object.keys(each.signature), Object.values(each.signature)];
    const listing = record(
      types,
      (values) => (each.write(Object.fromEntries(names.map((name, i) => [name, values[i]]))), []),
      { lanes, functionIndex },
    );
    parts.push(`KERNEL(kernel_${index}) {\n${printBody(listing, names.length, (i) => `args[${i}]`)}\nreturn true;\n}`);
  }

  const names = Object.keys(kernels);
  return [
    `#define FORMULAS(X) ${[...formulas.keys()].map((name) => `X(${name}, )`).join(' ')}`,
    `enum { GROUP = ${group} };`,
    `#define KERNEL_NAMES ${JSON.stringify(names.join('\n'))}`,
    `enum { KERNEL_COUNT = ${names.length} };`,
    ...functions.map((_, index) => `KERNEL(kernel_${index});`),
    `static const Kernel KERNELS[] = {${names.map((_, index) => `kernel_${index}, `).join('')}0};`,
    ...parts,
    '',
  ].join('\n');
}
