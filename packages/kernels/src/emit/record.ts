import { type Body, type Local, type Statement, type ValueType, writeInto } from './body.js';

export interface Listing {
  /** The type code of each local. The parameters come first. */
  readonly locals: readonly number[];
  readonly statements: readonly Statement[];
  readonly results: readonly number[];
}

/** Lists what `write` does with parameters of these types. */
export function record(
  types: readonly ValueType[],
  write: (parameters: Local[]) => readonly Local[],
  target: Pick<Body, 'lanes'> & Partial<Pick<Body, 'precompiled' | 'functionIndex'>>,
): Listing {
  const locals = types.map(({ typeCode }) => typeCode);
  const statements: Statement[] = [];
  let results: number[] = [];
  writeInto({ functionIndex: () => 0, signatureIndex: () => 0, ...target, locals, statements, code: [] }, () => {
    results = write(types.map((type, i) => new type(i))).map(({ local }) => local);
  });
  return { locals, statements, results };
}

export const bitsOf = (value: number): number => new Int32Array(Float32Array.of(value).buffer)[0];
