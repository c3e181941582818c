import { TensorDict } from '@tensorweave/tensordict';

/** Rows `start` up to `stop`, in a form that every format but npy holds. */
export function steps(start, stop) {
  const column = (scale) => Float32Array.from({ length: stop - start }, (_, i) => (start + i + 0.5) * scale);
  return new TensorDict({ obs: column(1), next: { reward: column(-3) } }, { batchSize: [stop - start] });
}
