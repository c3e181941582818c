import { RandomStream } from '@tensorweave/host';

const [GRAVITY, FORCE, SECONDS] = [9.8, 10, 0.02];
const [POLE_MASS, TOTAL_MASS, HALF_LENGTH] = [0.1, 1.1, 0.5];
const [MAX_POSITION, MAX_ANGLE] = [2.4, (12 * Math.PI) / 180];
export const MAX_STEPS = 500;

/** A position or an angle, and its rate of change. */
type Motion = [value: number, rate: number];

/**
 * Carts that each balance a pole, with the constants and limits of CartPole-v1. A step earns 1, so an episode's return
 * is its length. A cart whose episode ends starts again at once.
 */
export class CartPoles {
  /** The return of each finished episode, in the order in which they ended. */
  readonly returns: number[] = [];
  private readonly stream: RandomStream;
  private readonly states: { cart: Motion; pole: Motion; steps: number }[];

  constructor(
    readonly count: number,
    seed: number,
  ) {
    this.stream = new RandomStream(seed);
    this.states = Array.from({ length: count }, () => this.start());
  }

  observe(): { cart: Motion[]; pole: Motion[] } {
    return { cart: this.states.map(({ cart }) => cart), pole: this.states.map(({ pole }) => pole) };
  }

  /** Pushes each cart left for 0 and right for 1. `fell` and `timedOut` are 1 where an episode has ended so. */
  step(actions: ArrayLike<number>): { fell: number[]; timedOut: number[] } {
    const [fell, timedOut]: number[][] = [[], []];
    this.states.forEach(({ cart: [x, speed], pole: [angle, spin], steps }, i) => {
      const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
      const push = ((actions[i] ? FORCE : -FORCE) + POLE_MASS * HALF_LENGTH * spin ** 2 * sin) / TOTAL_MASS;
      const turning = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - (POLE_MASS * cos ** 2) / TOTAL_MASS));
      const speeding = push - (POLE_MASS * HALF_LENGTH * turning * cos) / TOTAL_MASS;
      const cart: Motion = [x + SECONDS * speed, speed + SECONDS * speeding];
      const pole: Motion = [angle + SECONDS * spin, spin + SECONDS * turning];
      fell[i] = Number(Math.abs(cart[0]) > MAX_POSITION || Math.abs(pole[0]) > MAX_ANGLE);
      timedOut[i] = Number(!fell[i] && steps + 1 === MAX_STEPS);
      if (fell[i] || timedOut[i]) this.returns.push(steps + 1);
      this.states[i] = fell[i] || timedOut[i] ? this.start() : { cart, pole, steps: steps + 1 };
    });
    return { fell, timedOut };
  }

  private start(): CartPoles['states'][number] {
    const small = (): number => 0.1 * this.stream.uniform() - 0.05;
    return { cart: [small(), small()], pole: [small(), small()], steps: 0 };
  }
}
