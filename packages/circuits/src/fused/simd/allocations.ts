import { getHeap } from '@tensorweave/kernels';

const abandoned = /* @__PURE__ */ new FinalizationRegistry<number[]>(freeAll);

function freeAll(addresses: number[]): void {
  for (const address of addresses.splice(0)) getHeap().free(address);
}

/** The heap memory of one model: freed by `dispose`, or else when the model is collected. */
export class Allocations {
  private readonly addresses: number[] = [];

  constructor() {
    abandoned.register(this, this.addresses);
  }

  allocate(bytes: number): number {
    const address = getHeap().allocate(bytes);
    this.addresses.push(address);
    return address;
  }

  dispose(): void {
    freeAll(this.addresses);
  }
}
