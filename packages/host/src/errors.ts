// Refusals that any package may make. Messages may be reworded, but a `code` never changes. As with Node's own errors,
// `name` stays that of the built-in class.

/** An argument that a call cannot take, such as a tensor of the wrong shape, or a call at the wrong time. */
export class InputError extends Error {
  readonly code = 'TW_INPUT';
}

/** An argument of the wrong type. */
export class InputTypeError extends TypeError {
  readonly code = 'TW_INPUT_TYPE';
}

/** A number or a size that is out of range, or past a stated limit. */
export class InputRangeError extends RangeError {
  readonly code = 'TW_INPUT_RANGE';
}

/** Text that cannot be parsed. */
export class InputSyntaxError extends SyntaxError {
  readonly code = 'TW_INPUT_SYNTAX';
}

/** Options that are no object, or one that the call does not have. */
export class OptionError extends TypeError {
  readonly code = 'TW_OPTION';
}

/** Data that cannot be read or written as it is. Where there is a path, this is the `cause` of a `FileError`. */
export class DataError extends Error {
  readonly code = 'TW_DATA';
}

/** Something that `jit`, `vmap`, `scan`, inversion or export cannot do with a function. */
export class TraceError extends Error {
  readonly code = 'TW_TRACE';
}

/** A backend, an optional package or a feature of the host that is needed, and is not there. */
export class UnavailableError extends Error {
  readonly code = 'TW_UNAVAILABLE';
}

/** A SIMD kernel that cannot be built, or that failed while it ran. */
export class KernelError extends Error {
  readonly code = 'TW_KERNEL';
}
