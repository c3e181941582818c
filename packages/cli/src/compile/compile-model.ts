import { decodeCircuitFile } from '@tensorweave/circuit-core/internal/inference';
import {
  type CircuitData,
  linkAhead,
  packData,
  plainDataOf,
  QUERIES,
} from '@tensorweave/circuit-core/internal/compiled';
import { decodeSafetensors } from '@tensorweave/host';
import { InputError } from '@tensorweave/host/internal';
import { type CompiledFiles, Recording, sealRecording } from '@tensorweave/kernels/internal';
import { prepareTable } from '@tensorweave/tables/internal';
import { bundleModel, fileOf, type StandIns } from './bundle.js';
import { CIRCUIT_TYPES, tableTypes } from './types.js';

const CIRCUIT_FORMAT = { format: 'tensorweave-model', version: 1 };

const core = (module: string): string => fileOf('circuit-core', module);

/** No kernel is written at run time. */
const withoutEngine = (): StandIns => ({
  [core('fused/evaluator')]: "export * from '../compiled/evaluator.js'; export const QUERIES = [];",
  [core('compiled/link-ahead')]: undefined,
  [core('fused/layers/polynomial-units')]: undefined,
  [fileOf('kernels', 'index')]: 'export const availableThreads = () => 1;',
});

/** A table model's circuits are checked already, and made of plain tables and sums. */
const withPlainCircuits = (): StandIns => ({
  [core('fused/layers/binomial-units')]: undefined,
  [core('fused/layers/gaussian-units')]: undefined,
  [core('operators/integrate')]: 'export const integrate = () => {};',
  [core('symbolic/evaluate')]: 'export const evaluateGraph = ({ nodes }, read) => new Float64Array(read(nodes[0].id));',
  [core('symbolic/layer-definitions')]:
    'export const layerDefinitions = { isBuiltIn: () => true, get: () => ({ domainSize: (layer) => layer.categories }) };',
  [core('symbolic/node-definitions')]:
    'export const nodeDefinitions = { isBuiltIn: () => true }, checkNode = undefined;',
  [core('symbolic/parameter-graph')]: undefined,
  [core('symbolic/circuit')]: undefined,
  [core('storage/circuit-file')]: undefined,
  [fileOf('tables', 'model-file')]: `export const openCircuit = ({ outline }) => outline();
    export function encodeModel() { throw new Error('A compiled model has no file. Keep the one that it was made from.'); }
    export const decodeModel = encodeModel;`,
});

async function compileTable(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const recording = new Recording();
  const { data, unused } = prepareTable(bytes, source, (circuits) =>
    linkAhead(recording, circuits, ['score', 'gaps', 'cells', 'trace']).map((each, i) =>
      plainDataOf(circuits[i], each),
    ),
  );
  const { wasm, opener } = await sealRecording(recording, packData(data));
  const leftOut = Object.fromEntries(unused.map((module) => [fileOf('tables', module), undefined]));
  const standIns = { ...withoutEngine(), ...withPlainCircuits(), ...leftOut };
  const js = await bundleModel(fileOf('tables', 'compiled/table-model'), opener, standIns);
  return { 'model.js': js, 'model.wasm': wasm, 'model.d.ts': tableTypes(data.columns) };
}

async function compileCircuit(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const { circuit, header } = decodeCircuitFile(bytes, { ...CIRCUIT_FORMAT, source });
  const { semiring } = header as { semiring: string };
  if (semiring !== 'lse-sum')
    throw new InputError(`${source} has the semiring "${semiring}", and only a model in "lse-sum" can be compiled.`);
  const recording = new Recording();
  const [linked] = linkAhead(recording, [circuit], QUERIES);
  const { outline, values } = circuit.toOutline();
  const data: CircuitData = { outline, values: [...values], linked };
  const { wasm, opener } = await sealRecording(recording, packData(data));
  const js = await bundleModel(core('compiled/circuit-model'), opener, withoutEngine());
  return { 'model.js': js, 'model.wasm': wasm, 'model.d.ts': CIRCUIT_TYPES };
}

/** The folder for the file of a table model or a circuit model. `source` names it in errors. */
export function compileModel(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const isCircuit = decodeSafetensors(bytes, { source }).metadata.format === CIRCUIT_FORMAT.format;
  return (isCircuit ? compileCircuit : compileTable)(bytes, source);
}
