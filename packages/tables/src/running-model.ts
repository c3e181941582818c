import { CircuitError, compilesOnlyAtStart, type TabularEngine } from '@tensorweave/circuit-core/internal/inference';
import { gapShareOf } from './columns/column-summary.js';
import { Pool } from './estimators/pool.js';
import { HAS } from './features.js';
import { openCircuit, type Members, type ModelParts } from './model-file.js';
import { AnomalyScorer } from './queries/anomaly.js';
import type { Filler } from './queries/impute.js';
import { Joint } from './queries/joint.js';
import { OutlierScorer } from './queries/outliers.js';
import { Relations } from './relations/relations.js';
import { HiddenTrees, type EngineOptions } from './structures/hidden-trees.js';
import { structureOf } from './structures/mixture.js';

/** What a compiled model consists of. */
export interface CompiledParts extends Pick<ModelParts, 'schema' | 'training'> {
  readonly members: Omit<Members, 'critics'>;
  /** For its trees, and then for its critics. */
  readonly engines: readonly TabularEngine[];
}

/** The members of a model, each set up when it is first asked. */
export class RunningModel implements Filler {
  readonly trees: HiddenTrees;
  readonly joint: Joint;
  readonly gapShares: readonly number[];
  private critics: HiddenTrees[] = [];
  private readonly made: { pool?: Pool; anomalies?: AnomalyScorer; outliers?: OutlierScorer } = {};

  constructor(
    private readonly parts: ModelParts | CompiledParts,
    private readonly options: EngineOptions,
  ) {
    const { schema, members, training } = parts;
    const relations = new Relations(schema, members.relations);
    this.trees = new HiddenTrees('engines' in parts ? parts.engines[0] : parts.circuit, relations.variables, options);
    this.joint = new Joint(relations, structureOf(this.trees, relations.variables, members.gaussians), this.trees);
    this.gapShares = schema.columns.map((column) => gapShareOf(column, training.rows));
    // Such a host would refuse the critics' kernels when they are first asked.
    if (HAS.circuits && compilesOnlyAtStart() && members.criticism) void this.anomalies;
  }

  get pool(): Pool {
    return (this.made.pool ??= new Pool(this.parts.schema, this.joint.relations, this.parts.members.pool));
  }

  get anomalies(): AnomalyScorer {
    if (this.made.anomalies) return this.made.anomalies;
    const { relations } = this.joint;
    const { parts, options } = this;
    const critics =
      HAS.circuits && 'circuit' in parts
        ? parts.members.critics.map(openCircuit)
        : (parts as CompiledParts).engines.slice(1);
    this.critics = critics.map((critic) => new HiddenTrees(critic, relations.variables, options));
    const judges = critics.length > 0 ? this.critics : [this.trees];
    return (this.made.anomalies = new AnomalyScorer(relations, judges, parts.members.criticism));
  }

  get outliers(): OutlierScorer {
    const { schema, members } = this.parts;
    if (members.outliers) return (this.made.outliers ??= new OutlierScorer(schema, members.outliers));
    throw new CircuitError('This model is from a release that had no outlier score. Fit it again to get one.');
  }

  dispose(): void {
    for (const trees of [this.trees, ...this.critics]) trees.dispose();
  }
}
