import type { HostDType } from '@tensorweave/host';
import type { SchemaElement, SchemaTree } from 'hyparquet';
import type { SchemaElement as WrittenElement } from 'hyparquet-writer';
import type { FieldType } from '../stored/tree.js';

const scalar = (dtype: HostDType | 'text' | 'json'): FieldType => ({ kind: 'scalar', dtype });

function scalarType({ type, converted_type, logical_type: logical }: SchemaElement): FieldType {
  const converted = converted_type ?? '';
  if (converted === 'DECIMAL' || logical?.type === 'DECIMAL') return scalar('float64');
  if (converted === 'JSON' || logical?.type === 'GEOMETRY' || logical?.type === 'GEOGRAPHY') return scalar('json');
  if (converted === 'DATE' || converted.startsWith('TIMESTAMP') || logical?.type === 'TIMESTAMP') return scalar('text');
  if (type === 'FLOAT' || logical?.type === 'FLOAT16') return scalar(type === 'FLOAT' ? 'float32' : 'float16');
  if (type === 'DOUBLE' || type === 'BOOLEAN') return scalar(type === 'DOUBLE' ? 'float64' : 'bool');
  if (type !== 'INT32' && type !== 'INT64') return scalar('text');
  if (logical?.type === 'INTEGER')
    return scalar(`${logical.isSigned ? 'int' : 'uint'}${logical.bitWidth}` as HostDType);
  return scalar((/^U?INT_/.test(converted) ? converted.replace('_', '') : type).toLowerCase() as HostDType);
}

/** The type of the values that hyparquet gives for a column. What has no plain type is left to its values. */
export function typeOfColumn({ element, children }: SchemaTree, asItem = false): FieldType {
  if (element.repetition_type === 'REPEATED' && !asItem)
    return { kind: 'list', item: typeOfColumn({ element, children } as SchemaTree, true) };
  if (children.length === 0) return scalarType(element);
  if (element.converted_type === 'LIST' || element.logical_type?.type === 'LIST') {
    const [repeated] = children;
    const isWrapper = repeated.children.length === 1 && !/^array$|_tuple$/.test(repeated.element.name);
    return { kind: 'list', item: isWrapper ? typeOfColumn(repeated.children[0]) : typeOfColumn(repeated, true) };
  }
  if (element.converted_type || element.logical_type) return scalar('json');
  return { kind: 'struct', fields: children.map((child) => [child.element.name, typeOfColumn(child)]) };
}

function physicalType(dtype: HostDType | 'text' | 'json'): Partial<WrittenElement> {
  if (dtype === 'text' || dtype === 'json')
    return { type: 'BYTE_ARRAY', converted_type: dtype === 'text' ? 'UTF8' : 'JSON' };
  if (dtype === 'float16') return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 2, logical_type: { type: 'FLOAT16' } };
  if (dtype === 'bool') return { type: 'BOOLEAN' };
  if (dtype.includes('float')) return { type: dtype === 'float64' ? 'DOUBLE' : 'FLOAT' };
  const type = dtype.endsWith('64') ? 'INT64' : 'INT32';
  return dtype.toUpperCase() === type
    ? { type }
    : { type, converted_type: dtype.toUpperCase().replace('INT', 'INT_') as 'INT_8' };
}

/** A column's part of Parquet's flat list of schema elements. */
export function schemaOfColumn(name: string, field: FieldType): WrittenElement[] {
  const element = { name, repetition_type: 'OPTIONAL' } as const;
  if (field.kind === 'scalar') return [{ ...element, ...physicalType(field.dtype) }];
  if (field.kind === 'struct') {
    return [
      { ...element, num_children: field.fields.length },
      ...field.fields.flatMap(([child, type]) => schemaOfColumn(child, type)),
    ];
  }
  return [
    { ...element, converted_type: 'LIST', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    ...schemaOfColumn('element', field.item),
  ];
}
