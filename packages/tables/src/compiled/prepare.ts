import { type CircuitToLink, type LinkedPasses, plainCircuitOf } from '@tensorweave/circuit-core/internal/compiled';
import type { NumberSpec } from '../columns/number-model.js';
import type { Features } from '../features.js';
import { decodeModel, type ModelParts, openCircuit } from '../model-file.js';
import { Relations } from '../relations/relations.js';
import type { TableData } from './table-model.js';

const MANY_FLAGS = 8;

function featuresOf({ schema, members }: ModelParts): Features {
  const relates = (...kinds: string[]): boolean => members.relations.some(({ kind }) => kinds.includes(kind));
  const estimates = (wanted: string): boolean => members.pool.estimators.some(({ kind }) => kind === wanted);
  const { linked, rules, gapVariables } = new Relations(schema, members.relations);
  const [links, gaussians] = [linked.length > 0, members.gaussians !== undefined];
  return {
    circuits: false,
    dates: schema.columns.some(({ spec }) => (spec as NumberSpec).date),
    flags: schema.columns.filter(({ codes }) => codes === 2).length >= MANY_FLAGS,
    links,
    formulas: relates('sum', 'product', 'ratio'),
    lookups: relates('lookup'),
    calendars: relates('calendar'),
    rules: links || rules.length > 0,
    gapVariables: gapVariables.size > 0,
    terms: links || gaussians,
    gaussians,
    forests: estimates('forest'),
    boosting: estimates('boosted'),
    regression: estimates('linear'),
    rawAnomalies: !members.criticism,
  };
}

/** A model file as the data of model.wasm, with what model.js needs code for. */
export function prepareTable(
  bytes: Uint8Array,
  source: string,
  link: (circuits: readonly CircuitToLink[]) => LinkedPasses[],
): { data: TableData; features: Features } {
  const parts = decodeModel(bytes, source);
  const { schema, circuit, training } = parts;
  const { critics, ...members } = parts.members;
  const { columns, ignored, missing } = schema;
  const wanted: CircuitToLink[] = [
    { circuit, purposes: ['score', 'gaps', 'trace', ...(critics.length > 0 ? [] : (['cells'] as const))] },
    ...critics.map((stored): CircuitToLink => ({ circuit: openCircuit(stored), purposes: ['cells'] })),
  ];
  const plain = wanted.map((each) => plainCircuitOf(each.circuit));
  const circuits = link(wanted).map((linked, i) => ({ ...plain[i], linked }));
  const specs = columns.map(({ spec }) => spec as TableData['columns'][number]);
  return { data: { columns: specs, ignored, missing, training, members, circuits }, features: featuresOf(parts) };
}
