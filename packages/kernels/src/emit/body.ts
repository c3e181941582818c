import { KernelError } from '@tensorweave/host/internal';
import { type Bytes, unsigned } from './encoding.js';

/** One operation, as each target needs it: its bytes in WebAssembly, and its name in the addon's `lanes.h`. */
export interface Instruction {
  readonly name: string;
  readonly bytes: Bytes;
  /** What the bytes have built in: a constant, an offset or a lane. */
  readonly constant?: number;
}

export const op = (name: string, bytes: Bytes, constant?: number): Instruction => ({ name, bytes, constant });

export const COPY = /* @__PURE__ */ op('copy', []);

/** `target = instruction(operands)`, by the numbers of their locals. */
export interface Statement {
  readonly instruction: Instruction;
  readonly operands: readonly number[];
  target?: number;
}

/** The function being written: the types of its locals, its instructions, and how calls find their targets. */
export interface Body {
  readonly locals: number[];
  readonly code: number[];
  readonly lanes: number;
  /** Whether it may run on another host, and so must do without relaxed SIMD. */
  readonly portable?: boolean;
  /** For native code, the instructions are listed here and `code` stays empty. */
  readonly statements?: Statement[];
  /** The formulas that the target has ready-made, by name. */
  readonly precompiled?: { has(name: string): boolean };
  /** Inside `interleave`: how many copies of each instruction are written. */
  copies?: number;
  functionIndex(callee: object): number;
  signatureIndex(parameters: Bytes): number;
}

let current: Body | undefined;

export function currentBody(): Body {
  if (!current)
    throw new KernelError('Kernel values exist only while a kernel is written. Make them inside kernel(...).');
  return current;
}

/** Whether the kernel is being written for the addon, where sizes are arguments, since it is compiled beforehand. */
export const isNative = (): boolean => currentBody().statements !== undefined;

export function writeInto(body: Body, write: () => void): void {
  const outer = current;
  current = body;
  try {
    write();
  } finally {
    current = outer;
  }
}

/** One of the value classes: `I32`, `F32`, `F64`, `F32x4` or `I32x4`. */
export interface ValueType<T extends Local = Local> {
  readonly typeCode: number;
  new (local: number, copies?: number): T;
  of(constant: number): T;
}

/** What all value classes share. */
export interface Local {
  readonly local: number;
  /** Above 1, it stands for that many locals in a row: see `interleave`. */
  readonly copies: number;
  readonly kind: string;
}

/** A local that can be assigned. Using it as an operand reads what it holds at that point. */
export type Mutable<T extends Local> = T & { set(value: T | number): void };

function emitCopy(operands: readonly Local[], instruction: Instruction, copy: number): void {
  const { code, statements } = currentBody();
  if (statements) {
    statements.push({ instruction, operands: operands.map(({ local, copies }) => local + (copies > 1 ? copy : 0)) });
    return;
  }
  // This runs cold, thousands of times, where counting loops cost a fraction of iterators and spreads.
  for (let i = 0; i < operands.length; i++) {
    code.push(0x20);
    unsigned(operands[i].local + (operands[i].copies > 1 ? copy : 0), code);
  }
  const { bytes } = instruction;
  for (let i = 0; i < bytes.length; i++) code.push(bytes[i]);
}

const copiesOf = (operands: readonly Local[]): number =>
  operands.reduce((most, each) => Math.max(most, each.copies), 1);

/** Appends an instruction whose operands go on the stack first. */
export function emit(operands: readonly Local[], instruction: Instruction): void {
  if (copiesOf(operands) > 1)
    throw new KernelError('An interleaved value cannot be stored or tested. Return it first.');
  emitCopy(operands, instruction, 0);
}

export function declare<T extends Local>(type: ValueType<T>, copies: number): T {
  const { locals } = currentBody();
  const value = new type(locals.length, copies);
  for (let copy = 0; copy < copies; copy++) locals.push(type.typeCode);
  return value;
}

export function assign<T extends Local>(target: T, operands: readonly Local[], instruction: Instruction): T {
  if (copiesOf(operands) > target.copies)
    throw new KernelError('A variable from outside interleave cannot be set inside it.');
  const { code, statements } = currentBody();
  for (let copy = 0; copy < target.copies; copy++) {
    emitCopy(operands, instruction, copy);
    if (statements) statements[statements.length - 1].target = target.local + copy;
    else {
      code.push(0x21);
      unsigned(target.local + copy, code);
    }
  }
  return target;
}

/** Appends an instruction and keeps its result in a new local; the engine's optimiser turns locals into registers. */
export function compute<T extends Local>(type: ValueType<T>, operands: readonly Local[], instruction: Instruction): T {
  return assign(declare(type, copiesOf(operands)), operands, instruction);
}

/** Each copy of an interleaved value, or the value alone. */
export function copiesIn<T extends Local>(value: T): T[] {
  const type = value.constructor as ValueType<T>;
  return Array.from({ length: value.copies }, (_, copy) => new type(value.local + copy));
}

export function lift<T extends Local>(type: ValueType<T>, value: T | number): T {
  return typeof value === 'number' ? type.of(value) : value;
}

/** A number or vector in a kernel. Each method appends its instruction when it is called, and gives the result. */
export abstract class Value<Self extends Local> implements Local {
  /** Keeps the classes apart for the type checker. */
  abstract readonly kind: string;

  constructor(
    readonly local: number,
    readonly copies = 1,
  ) {}

  get type(): ValueType<Self> {
    return this.constructor as unknown as ValueType<Self>;
  }

  /** A copy that can be assigned, for sums and pointers that change in a loop. */
  mutable(): Mutable<Self> {
    const copy = assign(declare(this.type, currentBody().copies ?? 1), [this], COPY);
    const set = (value: Self | number): void => void assign(copy, [lift(this.type, value)], COPY);
    return Object.assign(copy, { set });
  }

  protected get self(): Self {
    return this as Local as Self;
  }

  protected unary(instruction: Instruction): Self {
    return compute(this.type, [this], instruction);
  }

  protected binary(instruction: Instruction, other: Self | number): Self {
    return this.compare(this.type, instruction, other);
  }

  protected compare<R extends Local>(result: ValueType<R>, instruction: Instruction, other: Self | number): R {
    return compute(result, [this, lift(this.type, other)], instruction);
  }
}
