import type { Kernel } from './wgsl/kernel.js';

/** All the jobs of one kernel that can run at once. */
export interface Dispatch {
  readonly kernel: Kernel;
  /** Its place among all dispatches of the plan. */
  readonly index: number;
  /** Where each job starts in the plan's words. */
  readonly jobs: number[];
  /** One job of each size. */
  readonly sizes: Map<string, Readonly<Record<string, number>>>;
}

/** Work as data: the words that kernels read their jobs from. */
export class Jobs {
  readonly words: number[] = [];
  readonly dispatches: Dispatch[] = [];

  /** Gives the address of the list's first entry. */
  addList(list: readonly number[]): number {
    const start = this.words.push(list.length);
    for (const word of list) this.words.push(word);
    return start;
  }
}

/** Jobs in stages. Those of one stage do not depend on each other, and so each kernel takes one dispatch in it. */
export class Program {
  private readonly stages: Map<Kernel, Dispatch>[] = [];

  constructor(private readonly all: Jobs) {}

  add<Field extends string>(
    stage: number,
    kernel: Kernel<Field>,
    job: Readonly<Record<NoInfer<Field>, number>>,
    list: readonly number[] = [],
  ): void {
    const { words, dispatches } = this.all;
    const ofStage = (this.stages[stage] ??= new Map());
    if (!ofStage.has(kernel)) {
      dispatches.push({ kernel, index: dispatches.length, jobs: [], sizes: new Map() });
      ofStage.set(kernel, dispatches.at(-1)!);
    }
    const { jobs, sizes } = ofStage.get(kernel)!;
    const { units, inputs }: Record<string, number> = job;
    jobs.push(words.length);
    sizes.set(`${units} ${inputs}`, job);
    for (const field of kernel.fields) words.push(job[field]);
    this.all.addList(list);
  }

  get dispatches(): Dispatch[] {
    return this.stages.flatMap((stage) => [...stage.values()]);
  }
}
