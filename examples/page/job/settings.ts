import type { ParseOptions } from '@tensorweave/io/text';
import type { ColumnType, TableFitOptions } from '@tensorweave/tables';
import type { SETTING_LABELS } from '../wording.js';

export type TextSetting = Exclude<keyof typeof SETTING_LABELS, 'types'>;

/** What a person has said about a file, as typed. An empty setting is left to be detected. */
export type Settings = Partial<Record<TextSetting, string>> & { types?: ReadonlyMap<string, ColumnType> };

const numberOf = (text?: string): number | undefined => (text ? Number(text) : undefined);
const markOf = ({ decimal }: Settings): '.' | ',' | undefined => (decimal as '.' | ',') || undefined;

export const parseOptions = (settings: Settings): ParseOptions => ({
  sheet: settings.sheet || undefined,
  header: settings.header ? settings.header === 'names' : undefined,
  decimal: markOf(settings),
  delimiter: settings.delimiter || undefined,
  encoding: settings.encoding || undefined,
  skip: numberOf(settings.skip),
  skipFooter: numberOf(settings.skipFooter),
});

export const fitOptions = (settings: Settings): TableFitOptions => ({
  types: Object.fromEntries(settings.types ?? []),
  missing: settings.missing?.split(/[;\n]/).filter((marker) => marker.trim()),
  decimal: markOf(settings),
  lastYear: numberOf(settings.lastYear),
});
