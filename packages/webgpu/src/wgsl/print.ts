// Prints a formula of @tensorweave/kernels as a WGSL function. A thread is one lane, and every value is held as its bits.
import { InputError } from '@tensorweave/host/internal';
import type { F32x4, I32x4 } from '@tensorweave/kernels';
import { bitsOf, record } from '@tensorweave/kernels/internal';

type Lane = F32x4 | I32x4;
type LaneType = typeof F32x4 | typeof I32x4;
type Lanes<Types extends readonly LaneType[]> = { -readonly [I in keyof Types]: InstanceType<Types[I]> };
type Print = (...operands: string[]) => string;

const float = (bits: string): string => `bitcast<f32>(${bits})`;
const int = (bits: string): string => `bitcast<i32>(${bits})`;
const bits = (value: string): string => `bitcast<u32>(${value})`;
const mask = (condition: string): string => `select(0u, 0xffffffffu, ${condition})`;

/** WGSL may reassociate sums, which would undo rounding by `(x + c) − c`. No compiler knows that this uniform is 0. */
const rounded = (value: string): string => `${bits(value)} ^ tile.zero`;

const each = <T>(kind: string, operations: Record<string, T>, print: (operation: T) => Print): Record<string, Print> =>
  Object.fromEntries(Object.entries(operations).map(([name, operation]) => [`${kind}_${name}`, print(operation)]));

const COMPARISONS = { eq: '==', ne: '!=', lt: '<', gt: '>', le: '<=', ge: '>=' };
const FUNCTIONS = { sqrt: 'sqrt', ceil: 'ceil', floor: 'floor', trunc: 'trunc', nearest: 'round' };

const INSTRUCTIONS: Readonly<Record<string, Print>> = {
  ...each('floats', COMPARISONS, (sign) => (a, b) => mask(`${float(a)} ${sign} ${float(b)}`)),
  ...each('floats', { add: '+', sub: '-' }, (sign) => (a, b) => rounded(`${float(a)} ${sign} ${float(b)}`)),
  ...each('floats', { mul: '*', div: '/' }, (sign) => (a, b) => bits(`${float(a)} ${sign} ${float(b)}`)),
  ...each('floats', FUNCTIONS, (name) => (a) => bits(`${name}(${float(a)})`)),
  floats_mul_add: (...operands) => rounded(`fma(${operands.map(float)})`),
  floats_abs: (a) => `${a} & 0x7fffffff`,
  floats_at_least: (a, b) => `select(${a}, ${b}, ${float(b)} > ${float(a)})`,
  floats_at_most: (a, b) => `select(${a}, ${b}, ${float(a)} > ${float(b)})`,
  ...each('ints', COMPARISONS, (sign) => (a, b) => mask(`${int(a)} ${sign} ${int(b)}`)),
  ...each(
    'ints',
    { add: '+', sub: '-', mul: '*', and: '&', or: '|', xor: '^' },
    (sign) => (a, b) => `${a} ${sign} ${b}`,
  ),
  ...each('ints', { shift_left: '<<', shift_right: '>>' }, (sign) => (a, b) => `${a} ${sign} ${b}`),
  ints_shift_right_signed: (a, b) => bits(`${int(a)} >> ${b}`),
  ints_not: (a) => `~${a}`,
  ints_any: (a) => a,
  ints_select: (whenTrue, whenFalse, holds) => `select(${whenFalse}, ${whenTrue}, ${holds} != 0)`,
  ints_to_f32x4: (a) => bits(`f32(${int(a)})`),
  lanes_keep: (a, holds) => `${a} & ${holds}`,
  copy: (a) => a,
};

function printValue(name: string, operands: string[], constant?: number): string {
  if (name === 'floats_of') return `${bitsOf(constant!) >>> 0}u`;
  if (name === 'ints_of' || name === 'i32_of') return `${constant! >>> 0}u`;
  if (!INSTRUCTIONS[name]) throw new InputError(`There is no WGSL for ${name}. Add it to the table of instructions.`);
  return INSTRUCTIONS[name](...operands);
}

/**
 * `formula` is straight-line vector code and `patch`. An `F32x4` becomes an `f32`, an `I32x4` a `u32`, and a record of
 * results a struct with the same names. WGSL leaves open what arithmetic makes of NaN and infinity, so give it neither.
 */
export function printWgsl<const Types extends readonly LaneType[]>(
  name: string,
  types: Types,
  formula: (...inputs: Lanes<Types>) => Lane | object,
): string {
  let members: [name: string, value: Lane][] = [];
  let inputs: Lane[] = [];
  const { locals, statements } = record(
    types,
    (values) => {
      const result = formula(...((inputs = values as Lane[]) as Lanes<Types>));
      members = 'local' in result ? [['', result]] : Object.entries(result);
      return [];
    },
    { lanes: 1 },
  );
  const lines = statements.map(({ instruction, operands, target }) => {
    const names = operands.map((local) => `v${local}`);
    if (instruction.name === 'if') return `if (${names} != 0) {`;
    return instruction.name === 'end'
      ? '}'
      : `v${target} = ${printValue(instruction.name, names, instruction.constant)};`;
  });

  const typeOf = ({ kind }: Lane): string => (kind === 'f32x4' ? 'f32' : 'u32');
  const results = members.map(([, value]) => `bitcast<${typeOf(value)}>(v${value.local})`);
  const isStruct = members[0][0] !== '';
  const resultType = isStruct ? `${name}Result` : typeOf(members[0][1]);
  return /* wgsl */ `
${isStruct ? `struct ${resultType} { ${members.map(([member, value]) => `${member}: ${typeOf(value)}`)} }` : ''}
fn ${name}(${inputs.map((input, i) => `input${i}: ${typeOf(input)}`)}) -> ${resultType} {
  ${locals.map((_, i) => `var v${i} = ${i < inputs.length ? bits(`input${i}`) : '0u'};`).join(' ')}
  ${lines.join('\n  ')}
  return ${resultType}(${results});
}`;
}
