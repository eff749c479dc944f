export const MINUTE = 60_000;
export const HOUR: number = 60 * MINUTE;
export const DAY: number = 24 * HOUR;

const UNITS: [name: string, length: number][] = [
  ['year', 365 * DAY],
  ['month', 30 * DAY],
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
];

// By hand, because the first use of Intl costs a hook a third of its time.
export const count = (n: number, noun: string, plural = `${noun}s`): string =>
  `${grouped(n)} ${n === 1 ? noun : plural}`;
export const grouped = (n: number): string => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

export function ago(at: number, now: number = Date.now()): string {
  const unit = UNITS.find(([, length]) => now - at >= length);
  return unit ? `${count(Math.floor((now - at) / unit[1]), unit[0])} ago` : 'just now';
}

export const isoDay = (at: number): string => new Date(at).toISOString().slice(0, 10);
