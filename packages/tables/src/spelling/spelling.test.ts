import fc from 'fast-check';
import { parseDate } from './dates.js';
import { GapMarkers } from './gap-markers.js';
import { learnDateFormat } from './learn-dates.js';
import { learnNumberStyle } from './learn-numbers.js';
import { spellingOf } from './spelling.js';

const numbers = (texts: string[]) => spellingOf({ style: learnNumberStyle(texts, {}) });
const dates = (texts: string[], name = 'day') => spellingOf({ date: learnDateFormat(name, texts, {}) });
const HINTS = { spread: 100 };

describe('numbers', () => {
  it.each<[string[], number[]]>([
    [
      ['US$1,200.50', '-US$3.00'],
      [1200.5, -3],
    ],
    [
      ['$ 1,200.00', '$ (45.10)'],
      [1200, -45.1],
    ],
    [
      ['1.200,50 €', '3,00- €'],
      [1200.5, -3],
    ],
    [
      ['12.345 €', '980 €'],
      [12345, 980],
    ],
    [
      ['1.659 €', '1.702 €'],
      [1.659, 1.702],
    ],
    [
      ['CHF 1’200.50', 'CHF -7.25'],
      [1200.5, -7.25],
    ],
    [
      ['1 200,50 zł', '17,00 zł'],
      [1200.5, 17],
    ],
    [
      ['Rs.12,34,567', 'Rs.950'],
      [1234567, 950],
    ],
    [
      ['950', '60.12K', '1.10M'],
      [950, 60120, 1100000],
    ],
    [
      ['£2.5m', '£1.1bn'],
      [2.5e6, 1.1e9],
    ],
    [
      ['2.5m', '1.1m'],
      [2.5, 1.1],
    ],
    [
      ['300 K', '77 K'],
      [300, 77],
    ],
    [
      ['-3.5°C', '21.0°C'],
      [-3.5, 21],
    ],
    [
      ['+1.5%', '-0.3%'],
      [1.5, -0.3],
    ],
    [
      ['80 km/h', '120 km/h'],
      [80, 120],
    ],
  ])('reads %j, and writes them back as they were', (texts, values) => {
    const spelling = numbers(texts);
    expect(texts.map((text) => spelling.parse(text))).toEqual(values);
    expect(values.map(spelling.writer([], HINTS))).toEqual(texts);
  });

  it('reads a dash as 0 only in accounts that have no other 0', () => {
    expect(numbers(['$5.00', '$ -']).parse('$ -')).toBe(0);
    expect(numbers(['5.00', '(3.00)', '-']).parse('-')).toBe(0);
    expect(numbers(['$5.00', '$0.00', '-']).parse('-')).toBeNaN();
    expect(numbers(['1,200.5', '-']).parse('-')).toBeNaN();
  });

  it('refuses another unit, and a mark that could be either', () => {
    expect(['3 lb', '€3', '3 Kg', '3'].map((text) => numbers(['1 kg', '2 kg']).parse(text))).toEqual([NaN, NaN, 3, 3]);
    expect(['1,234', '1,234.5', '$5'].map((text) => spellingOf({}).parse(text))).toEqual([NaN, 1234.5, NaN]);
  });

  it.each([
    ['en-US', 'USD'],
    ['de-DE', 'EUR'],
    ['fr-FR', 'EUR'],
    ['de-CH', 'CHF'],
    ['pt-BR', 'BRL'],
    ['en-IN', 'INR'],
    ['sv-SE', 'SEK'],
    ['en-GB', 'CAD'],
  ])('reads money as Intl writes it for %s, and its own writing of it', (locale, currency) => {
    const { format } = new Intl.NumberFormat(locale, { style: 'currency', currency, currencySign: 'accounting' });
    const spelling = numbers([1234567.5, -12.25, 3].map(format));
    const write = spelling.writer([], HINTS);
    fc.assert(
      fc.property(fc.integer(), (cents) => {
        expect(spelling.parse(format(cents / 100))).toBe(cents / 100);
        expect(spelling.parse(write(cents / 100))).toBe(cents / 100);
        if (cents >= 0) expect(write(cents / 100)).toBe(format(cents / 100));
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  it('writes plain numbers with the digits of the cells beside them', () => {
    const write = (value: number, like: string[], hints = {}) =>
      spellingOf({}).writer(like, { ...HINTS, ...hints })(value);
    expect(write(47.3761234567, [], { decimals: 6 })).toBe('47.376123');
    expect(write(1234.5, ['1.200,25', '7,00'], { decimals: 2 })).toBe('1.234,50');
    expect(write(-0.001, ['1.5', '-2.0'], { decimals: 1 })).toBe('0.0');
    expect(write(41.6, ['30', '52'], { decimals: 0 })).toBe('42');
    expect(write(1.375, ['1', '2'], { decimals: 0, spread: 1, decimal: ',' })).toBe('1,38');
    expect(write(10 / 3, ['3'], { spread: 2.5 })).toBe('3.333');
    expect(write(1.23456e-9, ['1.20e-8', '3.15e-9'])).toBe('1.23e-9');
  });
});

describe('dates and times', () => {
  it.each([
    ['2024-02-29', '2024-02-29T00:00:00Z'],
    ['2024/3/5 7:08', '2024-03-05T07:08:00Z'],
    ['2024-03-05T07:08:09.25+02:30', '2024-03-05T04:38:09.250Z'],
    ['31.01.2024', '2024-01-31T00:00:00Z'],
    ['31.01.24', '2024-01-31T00:00:00Z'],
    ['1/31/99 12:15 AM', '1999-01-31T00:15:00Z'],
    ['Jun 12 1998', '1998-06-12T00:00:00Z'],
    ['January 5, 2024', '2024-01-05T00:00:00Z'],
    ['12-SEP-05', '2005-09-12T00:00:00Z'],
    ['0050-01', '0050-01-01T00:00:00Z'],
    ['202403', '2024-03-01T00:00:00Z'],
    ['20240305070809', '2024-03-05T07:08:09Z'],
    ['20240305T0708Z', '2024-03-05T07:08:00Z'],
  ])('reads %s, and writes it back as it was', (text, iso) => {
    expect(parseDate(text)).toBe(Date.parse(iso));
    const spelling = dates([text]);
    expect(spelling.writer([], HINTS)(spelling.parse(text))).toBe(text);
    expect(spelling.parse(String(spelling.toCell(spelling.parse(text))))).toBe(spelling.parse(text));
  });

  it.each(['2023-02-29', '2024-13-01', 'Foo 12 1998', '1.2.10', '01/02/2024'])('does not guess at %s', (text) => {
    expect(parseDate(text)).toBeNaN();
  });

  it.each([
    ['7:05', '07:05:00'],
    ['19:05:30', '19:05:30'],
    ['12:05 am', '00:05:00'],
    ['36:00:01.50', '36:00:01.500'],
    ['1:23.456', '00:01:23.456'],
  ])('reads the time %s, and writes it back as it was', (text, iso) => {
    const spelling = dates([text]);
    expect(spelling.toCell(spelling.parse(text))).toBe(iso);
    expect(spelling.writer([], HINTS)(spelling.parse(iso))).toBe(text);
  });

  it.each([
    ['sold', ['45', '70', '99'], ['1945', '1970', '1999']],
    ['sold', ['55', '80', '04'], ['1955', '1980', '2004']],
    ['due', ['22', '30', '54'], ['2022', '2030', '2054']],
    ['date_of_birth', ['62', '10'], ['1962', '2010']],
  ])('keeps the years of %s together: %j', (name, short, long) => {
    const texts = short.map((year) => `31/01/${year}`);
    const spelling = dates(texts, name);
    expect(texts.map((text) => spelling.toCell(spelling.parse(text)))).toEqual(long.map((year) => `${year}-01-31`));
  });

  it('writes ISO where the layout would be read as another date', () => {
    const spelling = dates(['31/01/20', '15/06/24']);
    expect(spelling.writer([], HINTS)(spelling.parse('1850-06-15'))).toBe('1850-06-15');
  });
});

it('holds a marker of the form COLUMN=TEXT to its column', () => {
  const markers = new GapMarkers(['age=999', '?']);
  expect([999, '999.0', '?'].map((cell) => markers.of('age').has(cell))).toEqual([true, true, true]);
  expect([999, '?'].map((cell) => markers.of('price').has(cell))).toEqual([false, true]);
});
