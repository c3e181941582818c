import { tf } from '@tensorweave/backend';

/** The derived properties of one object, which it lends and later frees. */
export class PropertyCache {
  private readonly byName = new Map<string, { tensor: tf.Tensor; sources: object[] }>();

  get tensors(): tf.Tensor[] {
    return Array.from(this.byName.values(), (cached) => cached.tensor);
  }

  /** Computes the property again only when a variable among `leaves` has been assigned since. */
  lend(name: string, leaves: tf.Tensor[], compute: () => tf.Tensor): tf.Tensor {
    const sources = leaves.map((leaf) => leaf.dataId);
    const last = this.byName.get(name);
    if (last && !last.tensor.isDisposed && last.sources.every((id, i) => id === sources[i])) return last.tensor;
    const tensor = tf.tidy(compute);
    if (leaves.includes(tensor)) return tensor;
    last?.tensor.dispose();
    this.byName.set(name, { tensor, sources });
    return tensor;
  }
}
