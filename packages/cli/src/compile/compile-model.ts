import { decodeCircuitFile } from '@tensorweave/circuit-core/internal/inference';
import { type CircuitData, linkAhead, packData, QUERIES } from '@tensorweave/circuit-core/internal/compiled';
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
  [core('fused/layers/polynomial-units')]: undefined,
  [fileOf('kernels', 'index')]: 'export const availableThreads = () => 1;',
});

async function compileTable(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const recording = new Recording();
  const { data, features } = prepareTable(bytes, source, (circuits) => linkAhead(recording, circuits));
  const { wasm, opener } = await sealRecording(recording, packData(data));
  const js = await bundleModel(fileOf('tables', 'compiled/table-model'), opener, { features });
  return { 'model.js': js, 'model.wasm': wasm, 'model.d.ts': tableTypes(data.columns) };
}

async function compileCircuit(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const { circuit, header } = decodeCircuitFile(bytes, { ...CIRCUIT_FORMAT, source });
  const { semiring } = header as { semiring: string };
  if (semiring !== 'lse-sum')
    throw new InputError(`${source} has the semiring "${semiring}", and only a model in "lse-sum" can be compiled.`);
  const recording = new Recording();
  const [linked] = linkAhead(recording, [{ circuit, purposes: QUERIES }]);
  const { outline, values } = circuit.toOutline();
  const data: CircuitData = { outline, values: [...values], linked };
  const { wasm, opener } = await sealRecording(recording, packData(data));
  const js = await bundleModel(core('compiled/circuit-model'), opener, { standIns: withoutEngine() });
  return { 'model.js': js, 'model.wasm': wasm, 'model.d.ts': CIRCUIT_TYPES };
}

/** The folder for the file of a table model or a circuit model. `source` names it in errors. */
export async function compileModel(bytes: Uint8Array, source: string): Promise<CompiledFiles> {
  const isCircuit = decodeSafetensors(bytes, { source }).metadata.format === CIRCUIT_FORMAT.format;
  return (isCircuit ? compileCircuit : compileTable)(bytes, source);
}
