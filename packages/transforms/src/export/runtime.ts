// What an exported function's model.js runs. The source of `callerOf` is copied there, so it may use nothing outside it.

export type Values = Float32Array | Int32Array | Uint8Array;
export type Element = 'float32' | 'int32' | 'bool';

export interface Port {
  readonly name: string;
  readonly dtype: Element;
  /** Of one row. */
  readonly shape: readonly number[];
}

/** The function for a fixed number of rows, and the addresses of its inputs and outputs. */
export interface Tile {
  readonly rows: number;
  readonly routine: string;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

export interface Manifest {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** Whether the result is one array, and not an object of them. */
  readonly isBare: boolean;
  readonly draws: boolean;
  /** The address of four words, each 64 bytes after the last: the key's two, the tile's first row, and a bad index's flag. */
  readonly control: number;
  readonly tiles: readonly [single: Tile, many: Tile];
}

export type Caller = (
  inputs: Readonly<Record<string, ArrayLike<number>>>,
  options?: { seed?: number | readonly [number, number] },
) => Values | Record<string, Values>;

export function callerOf(manifest: Manifest, routines: Record<string, () => void>, buffer: ArrayBuffer): Caller {
  const { inputs, outputs, isBare, draws, control, tiles } = manifest;
  const arrays = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };
  const sizeOf = (port: Port): number => port.shape.reduce((a, b) => a * b, 1);
  const words = new Int32Array(buffer, control, 64);
  const names = inputs.map(({ name }) => name);
  /* eslint-disable no-restricted-syntax -- model.js lacks the classes that have these codes */
  const rangeError = (message: string): Error => Object.assign(new RangeError(message), { code: 'TW_INPUT_RANGE' });
  const typeError = (message: string): Error => Object.assign(new TypeError(message), { code: 'TW_INPUT_TYPE' });
  /* eslint-enable no-restricted-syntax */

  function read(port: Port, given: ArrayLike<number>, rows: number): Values {
    const { name, dtype, shape } = port;
    if (!Number.isInteger(rows) || given?.length !== rows * sizeOf(port)) {
      const wanted = Number.isInteger(rows) ? `${rows} rows` : 'whole rows';
      throw rangeError(`"${name}" must be flat, with ${wanted} of [${shape}], but its length is ${given?.length}.`);
    }
    if (given instanceof arrays[dtype] && dtype !== 'bool') return given;
    const values = arrays[dtype].from(given);
    for (let i = 0; i < given.length; i++) {
      const value: unknown = given[i];
      const isFlag = value === 0 || value === 1 || typeof value === 'boolean';
      if (dtype === 'bool' ? isFlag : dtype === 'int32' ? values[i] === value : typeof value === 'number') continue;
      throw typeError(`"${name}" holds ${dtype}, but its item ${i} is ${JSON.stringify(value)}.`);
    }
    return values;
  }

  function setKey(seed: unknown): void {
    const key = Number.isSafeInteger(seed)
      ? [Math.floor((seed as number) / 2 ** 32) >>> 0, (seed as number) >>> 0]
      : seed;
    if (!Array.isArray(key) || key.length !== 2 || key.some((word) => word >>> 0 !== word))
      throw typeError('This function draws at random. Give it { seed }: an integer, or the two words of a key.');
    [words[0], words[16]] = key;
  }

  return (given, { seed } = {}) => {
    const stray = Object.keys(given).find((name) => !names.includes(name));
    if (stray !== undefined) throw typeError(`There is no input "${stray}". The inputs are ${names.join(', ')}.`);
    const rows = given[names[0]]?.length / sizeOf(inputs[0]);
    const sources = inputs.map((port) => read(port, given[port.name], rows));
    if (draws) setKey(seed);
    const results = outputs.map((port) => new arrays[port.dtype](rows * sizeOf(port)));
    for (let first = 0; first < rows;) {
      const tile = tiles[rows - first > 4 ? 1 : 0];
      const count = Math.min(tile.rows, rows - first);
      inputs.forEach((port, i) => {
        const size = sizeOf(port);
        const target = new arrays[port.dtype](buffer, tile.inputs[i], tile.rows * size);
        target.set(sources[i].subarray(first * size, (first + count) * size));
        for (let row = count; row < tile.rows; row++) target.copyWithin(row * size, 0, size);
      });
      [words[32], words[48]] = [first, 0];
      routines[tile.routine]();
      if (words[48]) throw rangeError(`An index is out of range in rows ${first} to ${first + count - 1}.`);
      outputs.forEach((port, i) =>
        results[i].set(new arrays[port.dtype](buffer, tile.outputs[i], count * sizeOf(port)), first * sizeOf(port)),
      );
      first += count;
    }
    return isBare ? results[0] : Object.fromEntries(outputs.map(({ name }, i) => [name, results[i]]));
  };
}
