import { FLATTEN, type NodeParts } from '@tensorweave/backend';
import { installMethods } from './core/install-methods.js';
import { NodeWrapper, NODE, nodeOf } from './core/wrapper.js';
import type { Handle } from './core/ownership.js';
import { treeParts } from './core/tree.js';
import { ApplyingMethods } from './methods/applying.js';
import { CastingMethods } from './methods/casting.js';
import { CopyingMethods } from './methods/copying.js';
import { ExportingMethods } from './methods/exporting.js';
import { IndexingMethods } from './methods/indexing.js';
import { LifetimeMethods } from './methods/lifetime.js';
import { MaskingMethods } from './methods/masking.js';
import { PackingMethods } from './methods/packing.js';
import { PointwiseMethods } from './methods/pointwise.js';
import { PropertyMethods } from './methods/properties.js';
import { ReadingMethods } from './methods/reading.js';
import { ReducingMethods } from './methods/reducing.js';
import { SelectingMethods } from './methods/selecting.js';
import { ShapingMethods } from './methods/shaping.js';
import { StateMethods } from './methods/state.js';
import { WritingMethods } from './methods/writing.js';
import { printNode } from './printing/print.js';
import type { SCHEMA } from './types/schema.js';

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- a merged interface repeats the class's parameters
export interface TensorDictBase<out S = unknown>
  extends
    ApplyingMethods,
    CastingMethods,
    CopyingMethods,
    ExportingMethods,
    IndexingMethods,
    LifetimeMethods,
    MaskingMethods,
    PackingMethods,
    PointwiseMethods,
    PropertyMethods,
    ReadingMethods,
    ReducingMethods,
    SelectingMethods,
    ShapingMethods,
    StateMethods,
    WritingMethods {}

/** What tensordicts, lazy stacks and tensorclasses have in common, which is nearly every method. */
export abstract class TensorDictBase<out S = unknown> extends NodeWrapper {
  declare readonly [SCHEMA]: S;

  /** The keys, shapes and dtypes, one entry a line, as `console.log` shows them. `parseTensorDictString` reads it. */
  override toString(): string {
    return printNode(this[NODE]);
  }

  [FLATTEN](): NodeParts {
    return treeParts(nodeOf(this));
  }
}

installMethods(TensorDictBase.prototype, [
  ApplyingMethods,
  CastingMethods,
  CopyingMethods,
  ExportingMethods,
  IndexingMethods,
  LifetimeMethods,
  MaskingMethods,
  PackingMethods,
  PointwiseMethods,
  PropertyMethods,
  ReadingMethods,
  ReducingMethods,
  SelectingMethods,
  ShapingMethods,
  StateMethods,
  WritingMethods,
]);

Object.defineProperties(TensorDictBase.prototype, {
  // tf.tidy and tf.dispose find tensors by for..in, which sees an inherited getter if it is enumerable.
  heldTensors: {
    enumerable: true,
    get(this: Partial<NodeWrapper>): Handle[] {
      const handles: Handle[] = [];
      this[NODE]?.visitHandles((handle) => handles.push(handle));
      return handles;
    },
  },
  [Symbol.for('nodejs.util.inspect.custom')]: {
    value(this: Partial<NodeWrapper>): string {
      return this[NODE] ? printNode(this[NODE]) : 'TensorDict prototype';
    },
  },
});
