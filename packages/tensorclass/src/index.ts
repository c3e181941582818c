export { nested, nonTensor, tensor } from './fields.js';
export type {
  DeclaredShape,
  Field,
  NestedOptions,
  NonTensorField,
  Presence,
  TensorField,
  TensorOptions,
} from './fields.js';
export { fromInstance, isTensorClass, TensorClass, tensorclass, TypedTensorDict } from './tensor-class.js';
export type {
  ClassFactory,
  ClassOptions,
  FieldInputs,
  FieldProperties,
  FieldSchema,
  FieldSpecs,
  Instance,
  RecordConstructor,
} from './types.js';
