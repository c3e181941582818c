import { tf } from '@tensorweave/backend';
import { InputError } from '@tensorweave/host/internal';
import { Bijector } from '../core/bijector.js';
import type { WithLogDet } from '../core/bijector.js';
import type { Numeric } from '../core/parameters.js';
import type { Shape } from '../core/shapes.js';
import { add } from '../math/ops.js';
import { asBijector } from './as-bijector.js';
import type { BijectorLike } from './as-bijector.js';
import type { Direction } from './coupling.js';

/**
 * A composition, written as in mathematics: `new Chain([f, g]).forward(x)` is f(g(x)).
 *
 * @example
 * ```ts
 * import { selectBackend } from '@tensorweave/backend';
 * import { Chain, Exp, Shift } from '@tensorweave/distributions';
 *
 * await selectBackend();
 * console.log(new Chain([new Shift({ shift: 1 }), new Exp()]).forward(0).arraySync()); // => 2
 * ```
 */
export class Chain extends Bijector {
  declare readonly bijectors: readonly Bijector[];

  constructor(bijectors: readonly BijectorLike[]) {
    if (!Array.isArray(bijectors) || bijectors.length === 0) {
      throw new InputError('Chain: bijectors must be an array of at least one.');
    }
    const links = bijectors.map((bijector, i) => asBijector(bijector, `Chain: bijectors[${i}]`));
    super({ eventNdimsIn: links[links.length - 1].eventNdimsIn, eventNdimsOut: links[0].eventNdimsOut });
    links.slice(1).forEach(({ eventNdimsOut }, i) => {
      if (eventNdimsOut === links[i].eventNdimsIn) return;
      this.refuse(
        `bijectors[${i + 1}] gives ${eventNdimsOut} event axes, but bijectors[${i}] takes ${links[i].eventNdimsIn}. ` +
          'Wrap the one with fewer in Block.',
      );
    });
    this.holdPart('bijectors', links);
  }

  override get isConstantJacobian(): boolean {
    return this.bijectors.every((link) => link.isConstantJacobian);
  }

  override forward(x: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijectors.reduceRight((value, link) => link.forward(value), this.readInput(x)));
  }

  override inverse(y: Numeric): tf.Tensor {
    return tf.tidy(() => this.bijectors.reduce((value, link) => link.inverse(value), this.readOutput(y)));
  }

  forwardAndLogDet(x: Numeric): WithLogDet {
    return tf.tidy(() => through(this.bijectors.toReversed(), 'forwardAndLogDet', this.readInput(x)));
  }

  inverseAndLogDet(y: Numeric): WithLogDet {
    return tf.tidy(() => through(this.bijectors, 'inverseAndLogDet', this.readOutput(y)));
  }

  override pullBack(y: Numeric): WithLogDet {
    return tf.tidy(() => through(this.bijectors, 'pullBack', this.readOutput(y)));
  }

  override forwardShape(shape: Shape): Shape {
    return this.bijectors.reduceRight((current, link) => link.forwardShape(current), shape);
  }

  override inverseShape(shape: Shape): Shape {
    return this.bijectors.reduce((current, link) => link.inverseShape(current), shape);
  }
}

function through(links: readonly Bijector[], method: Direction, start: tf.Tensor): WithLogDet {
  return links.slice(1).reduce<WithLogDet>(([value, total], link) => {
    const [next, logDet] = link[method](value);
    return [next, add(total, logDet)];
  }, links[0][method](start));
}
