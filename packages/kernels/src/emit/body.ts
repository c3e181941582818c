import { type Bytes, unsigned } from './encoding.js';

/** The function being written: the types of its locals, its instructions, and how calls find their targets. */
export interface Body {
  readonly locals: number[];
  readonly code: number[];
  functionIndex(callee: object): number;
  signatureIndex(parameters: Bytes): number;
}

let current: Body | undefined;

export function currentBody(): Body {
  if (!current) throw new Error('Kernel values exist only while a kernel is written. Make them inside kernel(...).');
  return current;
}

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
  new (local: number): T;
  of(constant: number): T;
}

/** What all value classes share. */
export interface Local {
  readonly local: number;
  readonly kind: string;
}

/** A local that can be assigned. Using it as an operand reads what it holds at that point. */
export type Mutable<T extends Local> = T & { set(value: T | number): void };

/** Appends an instruction whose operands go on the stack first. */
export function emit(operands: readonly Local[], instruction: Bytes): void {
  const { code } = currentBody();
  for (const { local } of operands) code.push(0x20, ...unsigned(local));
  code.push(...instruction);
}

/** Appends an instruction and keeps its result in a new local; the engine's optimiser turns locals into registers. */
export function compute<T extends Local>(type: ValueType<T>, operands: readonly Local[], instruction: Bytes): T {
  const local = currentBody().locals.push(type.typeCode) - 1;
  emit(operands, [...instruction, 0x21, ...unsigned(local)]);
  return new type(local);
}

export function lift<T extends Local>(type: ValueType<T>, value: T | number): T {
  return typeof value === 'number' ? type.of(value) : value;
}

/** A number or vector in a kernel. Each method appends its instruction when it is called, and gives the result. */
export abstract class Value<Self extends Local> implements Local {
  /** Keeps the classes apart for the type checker. */
  abstract readonly kind: string;

  constructor(readonly local: number) {}

  get type(): ValueType<Self> {
    return this.constructor as unknown as ValueType<Self>;
  }

  /** A copy that can be assigned, for sums and pointers that change in a loop. */
  mutable(): Mutable<Self> {
    const copy = compute(this.type, [this], []);
    const set = (value: Self | number): void => emit([lift(this.type, value)], [0x21, ...unsigned(copy.local)]);
    return Object.assign(copy, { set });
  }

  protected get self(): Self {
    return this as Local as Self;
  }

  protected unary(instruction: Bytes): Self {
    return compute(this.type, [this], instruction);
  }

  protected binary(instruction: Bytes, other: Self | number): Self {
    return this.compare(this.type, instruction, other);
  }

  protected compare<R extends Local>(result: ValueType<R>, instruction: Bytes, other: Self | number): R {
    return compute(result, [this, lift(this.type, other)], instruction);
  }
}
