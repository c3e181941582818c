export const percent = (share: number): string => `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;

export const whole = (count: number): string => count.toLocaleString('en');

const MOST_LISTED = 8;

/** `a`, `a and b`, `a, b and c`. A long list is cut short. */
export function listed(items: readonly string[]): string {
  const rest = items.length - MOST_LISTED;
  const shown = rest > 1 ? [...items.slice(0, MOST_LISTED), `${whole(rest)} more`] : items;
  return new Intl.ListFormat('en-GB').format(shown);
}
