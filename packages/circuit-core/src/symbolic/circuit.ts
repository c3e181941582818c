import { CircuitError, locate, show } from '../errors.js';
import { checkInteger, checkList, sizeOf } from './checks.js';
import { readDocument, writeDocument, type CircuitJSON, type LayerJSON } from './json.js';
import { checkLayer, commonUnits, freeVariable, mapParameters, type Layer, type LayerBody } from './layer.js';
import { readLayer, writeLayer } from './layer-json.js';
import { ParameterGraph } from './parameter-graph.js';
import { ScopeSets } from './scope-sets.js';
import { reachableLayers, Structure, type Properties } from './structure.js';
import { addTensor, packedValues, tensorSpec, unpackValues, type TensorSpec } from './tensor-spec.js';

const FORMAT = 'tensorweave-circuit';

export interface CircuitParts {
  /** In an order where each layer comes after its inputs. */
  layers: readonly LayerBody[];
  /** The positions of the output layers. */
  outputs: readonly number[];
  /** Tensors to keep although no layer reads them. */
  tensors?: Iterable<TensorSpec>;
}

/**
 * An immutable description of a circuit. It holds no tf tensors: `compile` turns it into a model.
 *
 * @example
 * ```ts
 * import { Circuit, factorizedCircuit } from '@tensorweave/circuits';
 *
 * const text = JSON.stringify(factorizedCircuit({ variables: 2, input: { type: 'gaussian' } }));
 * const circuit = Circuit.fromJSON(JSON.parse(text));
 * console.log(circuit.scope, circuit.properties.decomposable); // => [0, 1] true
 * ```
 */
export class Circuit {
  readonly layers: readonly Layer[];
  readonly outputs: readonly number[];
  /** By id, in the order in which the layers first read them. */
  readonly tensors: ReadonlyMap<string, TensorSpec>;
  /** The variables that the outputs depend on, ascending. */
  readonly scope: readonly number[];
  #structure?: Structure;

  /** Checks every layer, and throws a `CircuitError` that names the first one at fault. */
  constructor(parts: CircuitParts) {
    const layers: Layer[] = [];
    const tensors = new Map<string, TensorSpec>();
    for (const body of checkList('layers', parts.layers) as LayerBody[]) {
      try {
        layers.push(checkLayer(body, layers));
      } catch (error) {
        throw locate(error, nameLayer(layers.length, body));
      }
      for (const name in body.parameters) {
        for (const spec of body.parameters[name].tensors.values()) addTensor(tensors, spec);
      }
    }
    for (const spec of parts.tensors ?? []) addTensor(tensors, spec);
    if (layers.length === 0 || checkList('outputs', parts.outputs).length === 0) {
      throw new CircuitError('A circuit needs at least one layer and one output.');
    }
    this.layers = Object.freeze(layers);
    this.outputs = Object.freeze(
      Array.from(parts.outputs, (output) => checkInteger('Each output', output, 0, layers.length - 1)),
    );
    commonUnits('The outputs', this.outputs, layers);
    this.tensors = tensors;
    this.scope = Object.freeze(scopeOf(layers, this.outputs));
  }

  get numLayers(): number {
    return this.layers.length;
  }

  /** The entries of the learnable tensors. A tied tensor counts once, and so does a complex entry. */
  get numParameters(): number {
    let count = 0;
    for (const { learnable, shape } of this.tensors.values()) if (learnable) count += sizeOf(shape);
    return count;
  }

  get properties(): Properties {
    return this.structure.properties;
  }

  /** The scope of each layer, worked out on first use. */
  get structure(): Structure {
    return (this.#structure ??= new Structure(this.layers, this.outputs, new ScopeSets(this.scope.at(-1) ?? 0)));
  }

  /** The same circuit with copies of these values, by tensor id. Complex ones come as (real, imaginary) pairs. */
  withValues(values: ReadonlyMap<string, Float32Array>): Circuit {
    if (!(values instanceof Map))
      throw new CircuitError(`withValues takes a Map by tensor id, but got ${show(values)}.`);
    for (const id of values.keys()) {
      if (!this.tensors.has(id)) throw new CircuitError(`The circuit has no tensor with the id ${show(id)}.`);
    }
    return this.mapTensors((spec) => {
      const { id, shape, learnable, imag } = spec;
      const given = values.get(id);
      return given ? tensorSpec({ id, shape, learnable, ...unpackValues(given, imag !== undefined) }) : spec;
    });
  }

  /** The same circuit with `prefix` before each tensor's id, so that it shares no parameter with this one. */
  withPrefix(prefix: string): Circuit {
    if (typeof prefix !== 'string') throw new CircuitError(`withPrefix takes text, but got ${show(prefix)}.`);
    return this.mapTensors((spec) => Object.freeze({ ...spec, id: prefix + spec.id }));
  }

  /** Reads what `toJSON` gave, or the `outline` of `toOutline` together with its `values`. */
  static fromJSON(json: unknown, options: { values?: ReadonlyMap<string, Float32Array> } = {}): Circuit {
    const { document, tensors } = readDocument(json, FORMAT, ['layers', 'outputs'], options.values);
    const layers = checkList('layers', document.layers).map((layer, position) => {
      try {
        return readLayer(layer, tensors);
      } catch (error) {
        throw locate(error, nameLayer(position, layer as LayerJSON));
      }
    });
    return new Circuit({ layers, outputs: document.outputs as number[], tensors: tensors.values() });
  }

  toJSON(): CircuitJSON {
    return this.write(false);
  }

  /** The JSON form without the tensors' numbers, and those numbers by id (lent), for a binary file to hold. */
  toOutline(): { outline: CircuitJSON; values: Map<string, Float32Array> } {
    const values = new Map<string, Float32Array>();
    for (const spec of this.tensors.values()) if (spec.data) values.set(spec.id, packedValues(spec)!);
    return { outline: this.write(true), values };
  }

  private write(outline: boolean): CircuitJSON {
    const head = writeDocument(FORMAT, this.tensors, outline);
    return { ...head, layers: this.layers.map(writeLayer), outputs: [...this.outputs] };
  }

  private mapTensors(change: (spec: TensorSpec) => TensorSpec): Circuit {
    const byOldId = new Map(Array.from(this.tensors, ([id, spec]) => [id, change(spec)]));
    const byNewId = new Map(Array.from(byOldId.values(), (spec) => [spec.id, spec]));
    const rebind = ({ nodes }: ParameterGraph): ParameterGraph =>
      new ParameterGraph(
        nodes.map((node) => (node.op === 'tensor' ? { ...node, id: byOldId.get(node.id!)!.id } : node)),
        byNewId,
      );
    const layers = this.layers.map((layer) => ({ ...layer, parameters: mapParameters(layer, rebind) }));
    return new Circuit({ layers, outputs: this.outputs, tensors: byNewId.values() });
  }
}

function nameLayer(position: number, layer: { type: string } | undefined): string {
  return `Layer ${position} (${show(layer?.type)})`;
}

function scopeOf(layers: readonly Layer[], outputs: readonly number[]): number[] {
  const reachable = reachableLayers(layers, outputs);
  const variables = new Set<number>();
  layers.forEach((layer, position) => {
    const variable = freeVariable(layer);
    if (reachable[position] && variable !== undefined) variables.add(variable);
  });
  return Array.from(Int32Array.from(variables).sort());
}
