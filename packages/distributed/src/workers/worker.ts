// What runs in each thread of the pool.
import { types } from 'node:util';
import { selectBackend, tf, tidy } from '@tensorweave/backend';
import { openScope } from '@tensorweave/backend/internal';
import { InputTypeError } from '@tensorweave/host/internal';
import { isTensorCollection, TensorDict } from '@tensorweave/tensordict';
import { describe, isPlainObject } from '@tensorweave/tensordict/internal';
import { move } from 'piscina';
import { takeApart } from '../transfer/layout.js';
import { toMessage } from '../transfer/message.js';
import { openChunk } from './chunks.js';
import type { MapFunction } from './map.js';
import type { Task } from './pool.js';

async function importFunction({ module, name }: Task): Promise<MapFunction> {
  const exported = (await import(module)) as Record<string, unknown>;
  // The named exports of a CommonJS module may show only on its default one.
  const found = exported[name] ?? (exported.default as Record<string, unknown> | undefined)?.[name];
  if (typeof found === 'function') return found as MapFunction;
  const known = Object.keys(exported).join(', ') || 'nothing';
  throw new InputTypeError(
    `${module} exports no function "${name}". It exports ${known}; choose with the option "name".`,
  );
}

function packResult(result: unknown, batchSize: readonly number[]): Uint8Array | undefined {
  if (result === undefined) return undefined;
  if (isTensorCollection(result)) return toMessage(takeApart(result as TensorDict));
  if (isPlainObject(result)) return tidy(() => toMessage(takeApart(new TensorDict(result, { batchSize }))));
  throw new InputTypeError(
    `The function must return a tensordict, a plain object or nothing, but gave ${describe(result)}.`,
  );
}

export default async function runTask(task: Task): Promise<unknown> {
  // Before the import, so that the module can make tensors as it loads.
  await selectBackend(task.backend);
  const work = await importFunction(task);
  using chunk = openChunk(task.chunk);
  const { batchSize } = chunk;
  // A scope in place of `tidy`, since a function that is not declared async may still give a promise.
  const endScope = types.isAsyncFunction(work) ? undefined : openScope();
  let result: unknown;
  try {
    result = await work(chunk, { ...task.chunk.info, args: task.args });
    const message = packResult(result, batchSize);
    return message && move(message.buffer as ArrayBuffer);
  } finally {
    if (endScope) endScope();
    else tf.dispose(result as tf.TensorContainer);
  }
}
