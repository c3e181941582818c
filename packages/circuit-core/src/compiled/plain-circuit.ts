/** A table of probabilities if it has a `variable`, else a sum if it has weights, else an elementwise product. */
export interface PlainLayer {
  readonly inputs: readonly number[];
  readonly units: number;
  readonly variable?: number;
  /** Where its matrix starts among the values, and the length of each unit's row there. */
  readonly start?: number;
  readonly terms?: number;
}

/** A table model's circuit as plain data. It was checked when it was compiled. */
export interface PlainCircuit {
  readonly layers: readonly PlainLayer[];
  readonly outputs: readonly number[];
  readonly scope: readonly number[];
  /** The tensors, end to end. */
  readonly values: Float32Array;
}

export const matrixOf = ({ start, units, terms }: PlainLayer, values: Float32Array): Float32Array =>
  values.subarray(start, start! + units * terms!);
