// Factorisations of one row-major matrix, in place and in double precision.

/** Replaces the symmetric part of `a` by its lower Cholesky factor, or by NaN if it is not positive definite. */
export function factorCholesky(a: Float64Array, n: number): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = (a[i * n + j] + a[j * n + i]) / 2;
      for (let k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
      if (i === j && !(rest > 0)) return void a.fill(NaN);
      a[j * n + i] = 0;
      a[i * n + j] = i === j ? Math.sqrt(rest) : rest / a[j * n + j];
    }
  }
}

export function swapRows(a: Float64Array, width: number, first: number, second: number): void {
  for (let k = 0; first !== second && k < width; k++) {
    const held = a[first * width + k];
    a[first * width + k] = a[second * width + k];
    a[second * width + k] = held;
  }
}

/** Replaces `a` by its LU factors, L having a unit diagonal. Gives the row that each step swapped in. */
export function factorLU(a: Float64Array, n: number): Int32Array {
  const pivots = new Int32Array(n);
  for (let j = 0; j < n; j++) {
    let pivot = j;
    for (let i = j + 1; i < n; i++) if (Math.abs(a[i * n + j]) > Math.abs(a[pivot * n + j])) pivot = i;
    swapRows(a, n, j, (pivots[j] = pivot));
    if (a[j * n + j] === 0) continue;
    for (let i = j + 1; i < n; i++) {
      const factor = (a[i * n + j] /= a[j * n + j]);
      for (let k = j + 1; k < n; k++) a[i * n + k] -= factor * a[j * n + k];
    }
  }
  return pivots;
}

export interface Triangle {
  lower: boolean;
  transpose?: boolean;
  unitDiagonal?: boolean;
}

/** Replaces `b`, which has `width` columns, by the solution against one triangle of `a`. */
export function substitute(a: Float64Array, n: number, b: Float64Array, width: number, triangle: Triangle): void {
  const { lower, transpose = false, unitDiagonal = false } = triangle;
  const forward = lower !== transpose;
  for (let step = 0; step < n; step++) {
    const i = forward ? step : n - 1 - step;
    for (let j = forward ? 0 : i + 1, end = forward ? i : n; j < end; j++) {
      const factor = transpose ? a[j * n + i] : a[i * n + j];
      for (let k = 0; k < width; k++) b[i * width + k] -= factor * b[j * width + k];
    }
    for (let k = 0; !unitDiagonal && k < width; k++) b[i * width + k] /= a[i * n + i];
  }
}
