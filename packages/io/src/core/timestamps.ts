const PAIRS = Array.from({ length: 60 }, (_, value) => String(value).padStart(2, '0'));
let cached = { day: NaN, text: '' };

/** Days since 1970 as `2024-03-30`. */
export function dateText(day: number): string {
  // Rows tend to come in order of time, and making a Date is the slow part.
  if (day !== cached.day) cached = { day, text: new Date(day * 86_400_000).toISOString().slice(0, -14) };
  return cached.text;
}

/** Ticks since 1970 as `2024-03-30T22:15:00.125Z`, with 6 or 9 decimals where the value needs them. */
export function timestampText(ticks: bigint, ticksPerSecond: bigint): string {
  const rest = ((ticks % ticksPerSecond) + ticksPerSecond) % ticksPerSecond;
  const seconds = Number((ticks - rest) / ticksPerSecond);
  const day = Math.floor(seconds / 86_400);
  const time = seconds - day * 86_400;
  const fraction =
    rest === 0n
      ? '000'
      : String((rest * 1_000_000_000n) / ticksPerSecond)
          .padStart(9, '0')
          .replace(/(?<=.{3})(000){1,2}$/, '');
  // Joining gives one flat string, where `+` would give a tree of pieces several times its size.
  return [
    dateText(day),
    'T',
    PAIRS[Math.floor(time / 3600)],
    ':',
    PAIRS[Math.floor(time / 60) % 60],
    ':',
    PAIRS[time % 60],
    '.',
    fraction,
    'Z',
  ].join('');
}
