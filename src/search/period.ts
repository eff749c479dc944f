import { DAY } from '../text/time.ts';

/** A stretch of the past that a query names, in local time, and the query without those words. */
export type Period = { since: number; until: number; rest: string };

type Unit = 'day' | 'week' | 'month' | 'year';
type Range = [since: Date, until: Date];
type Parts = Partial<Record<string, string>>;
type Form = [pattern: string, read: (parts: Parts, now: Date) => Range | undefined];

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday'.split(' ');
const AMOUNTS = 'a two three four five six seven eight nine ten'.split(' ');
const MONTH = `(?<month>${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join('|')})`;
const DATE = '(?<day>\\d\\d?)(?:st|nd|rd|th)?';
const YEAR = '(?<year>20\\d\\d)';
const UNIT = '(?<unit>day|week|month|year)s?';
const AMOUNT = `(?<amount>\\d{1,3}|${AMOUNTS.join('|')}|one|(?:a )?few|(?:a )?couple of)`;

const weekday = (date: Date): number => (date.getDay() + 6) % 7;

/** The start of the unit that holds `date`, or of the one `by` units on. Weeks start on Monday. */
function startOf(unit: Unit, date: Date, by = 0): Date {
  const [year, month, day] = [date.getFullYear(), date.getMonth(), date.getDate()];
  if (unit === 'year') return new Date(year + by, 0);
  if (unit === 'month') return new Date(year, month + by);
  return new Date(year, month, unit === 'week' ? day - weekday(date) + 7 * by : day + by);
}

const whole = (unit: Unit, date: Date, by = 0): Range => [startOf(unit, date, by), startOf(unit, date, by + 1)];

/** With no year, it is the latest such day or month. */
const onCalendar: Form[1] = ({ year, month, day }, now) => {
  const index = Number(month ?? 1) - 1;
  const named = Number.isNaN(index) ? MONTHS.findIndex((name) => name.startsWith(month as string)) : index;
  const inYear = (full: number): Date => new Date(full, named, Number(day ?? 1));
  const date = inYear(year ? Number(year) : now.getFullYear() - Number(inYear(now.getFullYear()) > now));
  return date.getMonth() === named ? whole(day ? 'day' : month ? 'month' : 'year', date) : undefined;
};

function amountOf(words = ''): [least: number, most: number] {
  const exact = words === 'one' ? 1 : Number(words) || AMOUNTS.indexOf(words) + 1;
  return exact ? [exact, exact] : [2, 5];
}

const lowered = (groups: Parts = {}): Parts =>
  Object.fromEntries(Object.entries(groups).map(([name, text]) => [name, text?.toLowerCase()]));

const FORMS: Form[] = [
  [`${YEAR}-(?<month>\\d\\d)-(?<day>\\d\\d)`, onCalendar],
  [`${DATE},? (?:of )?${MONTH}(?:,? ?${YEAR})?`, onCalendar],
  [`${MONTH} ${DATE}(?:,? ?${YEAR})?`, onCalendar],
  [`${MONTH},? ${YEAR}`, onCalendar],
  [`(?:in|last|during|early|mid|late) ${MONTH}`, onCalendar],
  [`(?:in|during) ${YEAR}`, onCalendar],
  ['today|this (?:morning|afternoon|evening)', (_, now) => whole('day', now)],
  ['yesterday|last night', (_, now) => whole('day', now, -1)],
  [`(?<which>this|last) ${UNIT}`, ({ which, unit }, now) => whole(unit as Unit, now, which === 'last' ? -1 : 0)],
  [
    `(?:last|on) (?<name>${WEEKDAYS.join('|')})`,
    ({ name = '' }, now) => whole('day', now, -((weekday(now) - WEEKDAYS.indexOf(name) + 7) % 7 || 7)),
  ],
  [
    `${AMOUNT} ${UNIT} ago`,
    ({ amount, unit }, now) => {
      const [least, most] = amountOf(amount);
      return [startOf(unit as Unit, now, -most), startOf(unit as Unit, now, 1 - least)];
    },
  ],
  [
    `(?:last|past) (?:${AMOUNT} )?${UNIT}`,
    ({ amount = 'a', unit }, now) => [startOf(unit as Unit, now, -amountOf(amount)[1]), startOf('day', now, 1)],
  ],
];

/**
 * Reads "yesterday", "last week", "3 days ago", "in March" or "4 March 2026". Date libraries are made for diaries:
 * they give a moment, prefer the future, and find dates in "sat solver" and "after 30 seconds".
 */
export function periodOf(query: string, now: Date = new Date()): Period | undefined {
  for (const [pattern, read] of FORMS) {
    const match = new RegExp(`(?<![\\w./-])(?:${pattern})(?![\\w/-])`, 'i').exec(query);
    const [since, until] = (match && read(lowered(match.groups), now)) ?? [];
    if (match && since && until && since <= now)
      return { since: since.getTime(), until: until.getTime(), rest: query.replace(match[0], ' ') };
  }
  return undefined;
}

/** 1 inside the period, and less the further outside: people misremember, and speak of things some days after. */
export function nearness({ since, until }: Period, at: number): number {
  return Math.exp(-Math.max(0, (since - at) / (2 * DAY), (at - until) / (7 * DAY)));
}
