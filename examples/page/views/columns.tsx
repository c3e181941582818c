// How each column was read, and the settings that overrule it.
import type { ColumnType } from '@tensorweave/tables';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Job } from '../job/session.js';
import type { Settings, TextSetting } from '../job/settings.js';
import type { Surveyed, SurveyedColumn } from '../job/survey.js';
import { percent, SETTING_LABELS, TYPE_LABELS } from '../wording.js';
import { Lead, Notices } from './controls.js';

type Choices = readonly (readonly [value: string, label: string])[];

/** A setting without choices is a whole number. */
const RARE_SETTINGS: readonly (readonly [TextSetting, Choices?])[] = [
  ['header', Object.entries({ names: 'Names the columns', data: 'Is data' })],
  ['decimal', Object.entries({ '.': 'Point: 1.5', ',': 'Comma: 1,5' })],
  ['delimiter', Object.entries({ ',': 'Comma', ';': 'Semicolon', '\t': 'Tab', '|': 'Bar', spaces: 'Spaces' })],
  [
    'encoding',
    Object.entries({
      'utf-8': 'UTF-8',
      'windows-1252': 'Western European',
      'windows-1250': 'Central European',
      'windows-1251': 'Cyrillic',
      'windows-1253': 'Greek',
      'windows-1254': 'Turkish',
      shift_jis: 'Japanese',
      gb18030: 'Simplified Chinese',
      big5: 'Traditional Chinese',
      'euc-kr': 'Korean',
    }),
  ],
  ['skip'],
  ['skipFooter'],
  ['lastYear'],
];

function Choice(props: {
  label: string;
  blank: string;
  choices: Choices;
  value?: string;
  onValue(value: string): void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value ?? ''}
      onChange={(event) => props.onValue(event.currentTarget.value)}
    >
      {[['', props.blank], ...props.choices].map(([value, label]) => (
        <option value={value}>{label}</option>
      ))}
    </select>
  );
}

const factsOf = ({ kind, spelling, gaps }: SurveyedColumn): string =>
  kind ? `${TYPE_LABELS[kind]}: ${spelling}${gaps ? `; ${percent(gaps)} gaps` : ''}` : 'Left out';

/** Without `onFit` nothing can be changed. */
export function Columns(props: { survey: Surveyed; job: Job; onFit?(settings: Settings): void }): JSX.Element {
  const { survey, job, onFit } = props;
  const [settings, setSettings] = useState(job.settings);
  // Types are by name, and these settings may change the names.
  const set = (name: TextSetting, text: string): void =>
    setSettings({
      ...settings,
      [name]: text,
      ...(['sheet', 'header', 'skip', 'delimiter', 'encoding'].includes(name) && { types: undefined }),
    });
  function setType(name: string, type: string): void {
    const types = new Map(settings.types).set(name, type as ColumnType);
    if (!type) types.delete(name);
    setSettings({ ...settings, types });
  }
  const field = (name: TextSetting, choices?: Choices, input: object = { type: 'number', min: 0 }): JSX.Element => (
    <label>
      {SETTING_LABELS[name]}
      {choices ? (
        <Choice
          label={SETTING_LABELS[name]}
          blank="Automatic"
          choices={choices}
          value={settings[name]}
          onValue={(text) => set(name, text)}
        />
      ) : (
        <input {...input} value={settings[name] ?? ''} onInput={(event) => set(name, event.currentTarget.value)} />
      )}
    </label>
  );
  function submit(event: Event): void {
    event.preventDefault();
    onFit?.(settings);
  }
  return (
    <form onSubmit={submit}>
      {onFit && (
        <>
          <Lead text="This is how the file was read. Change what is wrong.">
            <button class="primary">{job.model ? 'Read again' : 'Fit again'}</button>
          </Lead>
          <div class="settings">
            {survey.sheets.length > 1 &&
              field(
                'sheet',
                survey.sheets.map((name) => [name, name]),
              )}
            {field('missing', undefined, { placeholder: '?; -999; age=0' })}
          </div>
          <details>
            <summary>More settings</summary>
            <div class="settings">{RARE_SETTINGS.map(([name, choices]) => field(name, choices))}</div>
          </details>
        </>
      )}
      <Notices texts={survey.notices} />
      <ul class="columns">
        {survey.columns.map((column) => (
          <li>
            <div>
              <strong>{column.name}</strong>
              <p class="quiet">{column.examples.join(' · ')}</p>
            </div>
            <div>
              <p>{factsOf(column)}</p>
              <Notices texts={column.notices} />
            </div>
            {onFit && !job.model && (
              <Choice
                label={`${SETTING_LABELS.types} of ${column.name}`}
                blank={`${SETTING_LABELS.types}: automatic`}
                choices={Object.entries(TYPE_LABELS)}
                value={settings.types?.get(column.name)}
                onValue={(type) => setType(column.name, type)}
              />
            )}
          </li>
        ))}
      </ul>
    </form>
  );
}
