// The entry point of a compiled circuit model's model.js.
import type { Seed } from '@tensorweave/host';
import { InputRangeError } from '@tensorweave/host/internal';
import { FixedModel } from '../fused/fixed-model.js';
import type { Rows } from '../fused/rows.js';
import { type Cells, type DataMatrix, toMatrix } from '../matrix.js';
import { checkOptions } from '../symbolic/checks.js';
import { Circuit } from '../symbolic/circuit.js';
import { type Instance, type LinkedPasses, unpackData } from './linked.js';

export { CircuitError } from '../errors.js';

export interface CircuitData {
  readonly outline: unknown;
  readonly values: readonly [id: string, values: Float32Array][];
  readonly linked: LinkedPasses;
}

function rowsOf(x: DataMatrix): Rows {
  if (Array.isArray(x) && x.length === 0) throw new InputRangeError('Give at least one row.');
  const { data, rows, columns } = toMatrix(x);
  return { data: data instanceof Float32Array ? data : Float32Array.from(data), rows, columns };
}

export function create(content: ArrayBuffer, instance: Instance, options: object): object {
  checkOptions('load', options, ['module']);
  const { outline, values, linked } = unpackData<CircuitData>(content);
  const circuit = Circuit.fromJSON(outline, { values: new Map(values) });
  const model = new FixedModel(Object.assign(circuit, { linked, instance }));
  return {
    forward: (x: DataMatrix) => model.forward(rowsOf(x)),
    logProb: (x: DataMatrix) => model.logProb(rowsOf(x)),
    marginals: (x: DataMatrix) => model.marginals(rowsOf(x)),
    mpe: (x: DataMatrix) => model.mpe(rowsOf(x)),
    complete: (x: DataMatrix, { seed = 0 }: { seed?: Seed } = {}) => model.complete(rowsOf(x), seed),
    sample(options: { seed?: Seed; count?: number; evidence?: Cells } = {}) {
      checkOptions('sample', options, ['seed', 'count', 'evidence']);
      const { seed = 0, count = 1, evidence } = options;
      return model.sample({ seed, count, evidence: evidence && rowsOf([evidence]).data });
    },
  };
}
