const LABEL = /(^| )(id|uuid|key|index|idx|zip|zipcode|postcode|code|sku|fips|isbn|naics|phone|unnamed: 0)$/;
const THING =
  '(customer|cust|client|user|member|account|acct|store|shop|branch|order|invoice|ticket|product|item|part|serial|' +
  'employee|emp|staff|student|patient|vendor|supplier|policy|contract|loan|case|flight|route|station|school|dept|' +
  'phone|card|passenger|transaction|session|device|site|postal)';
const NUMBER_OF_A_THING = new RegExp(`${THING} ?(id|no|nr|nbr|num|number|ref|code|key|#)$`);
const COUNT = /^(n|num|number|no of|count|total|lines|bytes) |(^| )(of|per) (code|key|id|index)$/;
const HINT =
  /(?<!pa|b|^a)id$|(no|nr|nbr|num|number|ref|code|#)$|^(customer|client|user|store|shop|product|patient|station)$/;
const MEASURE = /(^| )(age|alter|edad|âge|(minute|hour|day|week|month|year)s?|depth|height|distance|dose)( |$)/;
const DATE = /(^| )(date|datum|fecha|dob|birthday)$|^date (of|de) /;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^\p{L}\p{N}:#]+/gu, ' ')
    .trim()
    .toLowerCase();

/** Whether a name is that of a quantity, which may count on from row to row without being an identifier. */
export const namesMeasure = (name: string): boolean => MEASURE.test(wordsOf(name));

export const namesDate = (name: string): boolean => DATE.test(wordsOf(name)) && !/(^| )to date$/.test(wordsOf(name));

/**
 * What a column's name says of its whole numbers. They are `labels` in `user_id`, `CUSTOMERID` and `store_no`, and not
 * in `lines of code`. A `hint`, as in `badge_number`, needs the values to bear it out.
 */
export function labelsByName(name: string): 'labels' | 'hint' | undefined {
  const words = wordsOf(name);
  if (COUNT.test(words)) return undefined;
  if (LABEL.test(words.replace(/[^a-z: ](?=[a-z])/g, ' ')) || NUMBER_OF_A_THING.test(words)) return 'labels';
  return HINT.test(words) ? 'hint' : undefined;
}
