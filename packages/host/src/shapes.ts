type Shape = readonly number[];

// Hot loops count, since `for … of` over a frozen shape allocates at each turn.

/** The number of elements in the axes from `from` up to `to`. */
export function sizeOf(shape: Shape, from = 0, to = shape.length): number {
  let size = 1;
  for (let axis = from; axis < to; axis++) size *= shape[axis];
  return size;
}

export function startsWith<T>(list: ArrayLike<T>, prefix: ArrayLike<T>): boolean {
  for (let i = 0; i < prefix.length; i++) if (list[i] !== prefix[i]) return false;
  return true;
}

export function sameShape(a: ArrayLike<number>, b: ArrayLike<number>): boolean {
  return a.length === b.length && startsWith(a, b);
}

export function range(count: number): number[] {
  const result: number[] = [];
  for (let i = 0; i < count; i++) result.push(i);
  return result;
}

export function showShape(shape: readonly unknown[]): string {
  return `[${shape.map(String).join(', ')}]`;
}

/** Puts axes of length 1 in front, up to `rank`. */
export function padShape(shape: Shape, rank: number): number[] {
  return [...Array<number>(Math.max(rank - shape.length, 0)).fill(1), ...shape];
}

/** NumPy's broadcast of the shapes, or `undefined` if they clash. */
export function broadcastShapes(...shapes: Shape[]): number[] | undefined {
  let rank = 0;
  for (let i = 0; i < shapes.length; i++) rank = Math.max(rank, shapes[i].length);
  const result: number[] = [];
  for (let back = rank; back > 0; back--) {
    let common = 1;
    for (let i = 0; i < shapes.length; i++) {
      const length = back > shapes[i].length ? 1 : shapes[i][shapes[i].length - back];
      if (common === 1) common = length;
      else if (length !== 1 && length !== common) return undefined;
    }
    result.push(common);
  }
  return result;
}

/** The leading axes that all the shapes share. */
export function commonPrefix(shapes: readonly Shape[]): Shape {
  const [first = []] = shapes;
  const end = first.findIndex((size, axis) => shapes.some((shape) => shape[axis] !== size));
  return end < 0 ? first : first.slice(0, end);
}

/** `shape` as `[before, length, after]` around one axis. */
export function aroundAxis(shape: Shape, axis: number): [number, number, number] {
  return [sizeOf(shape, 0, axis), shape[axis], sizeOf(shape, axis + 1)];
}
