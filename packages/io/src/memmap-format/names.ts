import { isHostDType, type HostDType } from '@tensorweave/host';
import { DataError } from '@tensorweave/host/internal';
import { quote } from '../core/errors.js';

/** Python picks the class of a level by this exact text. */
export const CLASSES = {
  group: "<class 'tensordict._td.TensorDict'>",
  stack: "<class 'tensordict._lazy.LazyStackedTensorDict'>",
  shared: "<class 'tensordict.tensorclass.NonTensorData'>",
  values: "<class 'tensordict.tensorclass.NonTensorStack'>",
} as const;

/** `TensorDict`, of `<class 'tensordict._td.TensorDict'>`. */
export const shortClassName = (type: string): string => type.replace(/^.*\.|'>$/g, '');

/** A key as the file name that tensordict gives it. It never has a slash, and is never `.` or `..`. */
export function fileNameOf(key: string): string {
  if (key === '') return '%';
  const escape = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return key.replace(key === '.' || key === '..' ? /\./g : /[\0- \x7f/\\<>:"|?*%]/g, escape);
}

/** Whether a key can stand unescaped, as older writers left it, without leading out of its folder. */
export const staysInFolder = (key: string): boolean =>
  !key.includes('\0') && key.split(/[/\\]/).every((part) => !['', '.', '..'].includes(part));

export function parseTorchDType(name: unknown, what: string): HostDType {
  const dtype = String(name).replace(/^torch\./, '');
  if (isHostDType(dtype)) return dtype;
  throw new DataError(`${what} has the dtype ${quote(dtype)}, which is not supported. Convert it in Python.`);
}
