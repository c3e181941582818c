import type { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { sameShape, show, trailing } from '../core/shapes.js';
import type { Shape } from '../core/shapes.js';
import { ClosedForm } from './closed-form.js';

/** y = A · x + b for vectors, where a subclass keeps A in a form that is cheap to invert. */
export abstract class VectorAffine extends ClosedForm {
  protected constructor() {
    super({ eventNdimsIn: 1, isConstantJacobian: true });
  }

  /** The length of the vectors. */
  abstract get eventDims(): number;

  /** A, in full, of shape `[...batchShape, n, n]`. */
  get matrix(): tf.Tensor {
    return this.property('matrix', () => this.fullMatrix(), 2);
  }

  protected abstract fullMatrix(): tf.Tensor;

  override forwardShape(shape: Shape): Shape {
    if (shape.at(-1) === this.eventDims) return super.forwardShape(shape);
    throw new InputError(
      `${this.className}: it maps vectors of length ${this.eventDims}, but the value has shape ${show(shape)}.`,
    );
  }

  /** In a constructor: refuses a parameter whose shape does not end as expected. */
  protected requireEnding(name: string, ending: Shape): void {
    const { shape } = this.given[name];
    if (sameShape(trailing(shape, ending.length), ending)) return;
    this.refuse(`${name} must have a shape that ends with ${show(ending)}, but has ${show(shape)}.`);
  }
}

/** y = A · x: what `MultivariateNormalFromBijector` takes as its scale. */
export abstract class Linear extends VectorAffine {
  /** Only in types, to tell this class from its parent. */
  declare protected readonly hasNoBias: true;
}
