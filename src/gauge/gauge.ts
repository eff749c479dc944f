import type { Warnings } from '../config/settings.ts';
import { count, grouped } from '../text/time.ts';
import type { Entry, Event } from '../transcript/events.ts';

export type Level = 'break' | 'warning' | 'critical';

export type Gauge = {
  tokens: number;
  model?: string;
  /** The window as the client reported it. */
  window?: number;
  /** The most ever used, which bounds the window from below. */
  peak: number;
  /** Where the client will compact, as last worked out. */
  limit?: number;
  turnStart: number;
  /** What each recent turn added. */
  growth: number[];
  /** Levels told since the last compaction. */
  told: Level[];
  /** When each was told, for the record. */
  warnings: { level: Level; at: number; tokens: number }[];
  /** The model has yet to be asked to save. */
  saveDue?: boolean;
};

export const newGauge = (): Gauge => ({ tokens: 0, peak: 0, turnStart: 0, growth: [], told: [], warnings: [] });

export function noteUsage(gauge: Gauge, usage: NonNullable<Entry['usage']>): void {
  // A hook names the model with `[1m]`, which the transcript leaves off.
  if (usage.model && !gauge.model?.startsWith(usage.model)) {
    if (gauge.model) Object.assign(gauge, { window: undefined, peak: 0 });
    gauge.model = usage.model;
  }
  gauge.window = usage.window ?? gauge.window;
  gauge.tokens = usage.tokens;
  gauge.peak = Math.max(gauge.peak, usage.tokens);
  gauge.turnStart ||= usage.tokens;
}

export function noteTurn(gauge: Gauge): void {
  if (gauge.tokens > gauge.turnStart) gauge.growth = [...gauge.growth, gauge.tokens - gauge.turnStart].slice(-6);
  gauge.turnStart = gauge.tokens;
}

export function noteCompaction(gauge: Gauge, event: Extract<Event, { kind: 'compaction' }>): void {
  Object.assign(gauge, { tokens: event.after, turnStart: 0, told: [], saveDue: undefined });
}

export const percentOf = (gauge: Gauge, limit: number): number =>
  Math.min(100, Math.floor((100 * gauge.tokens) / limit));

export function turnsLeft(gauge: Gauge, limit: number, turns: number): number {
  const recent = [...gauge.growth, gauge.tokens - gauge.turnStart].filter((added) => added > 0);
  const perTurn = recent.length ? recent.reduce((a, b) => a + b) / recent.length : gauge.tokens / Math.max(1, turns);
  return Math.max(0, Math.round((limit - gauge.tokens) / perTurn));
}

/** The level to tell now, if any. A higher one makes those below it pointless. */
export function dueLevel(gauge: Gauge, limit: number, atBreak: boolean, warn: Warnings): Level | undefined {
  const percent = (100 * gauge.tokens) / limit;
  if (gauge.told.includes('critical')) return undefined;
  if (percent >= warn.critical) return 'critical';
  if (percent >= warn.warning && !gauge.told.includes('warning')) return 'warning';
  const isFarEnough = percent >= warn.break_percent || gauge.tokens >= warn.break_tokens;
  return atBreak && isFarEnough && !gauge.told.includes('break') ? 'break' : undefined;
}

export function warningLine(gauge: Gauge, limit: number, turns: number, level: Level, breakReason?: string): string {
  const left = turnsLeft(gauge, limit, turns);
  const remaining = left < 1 ? 'less than a turn' : `about ${count(left, 'turn')}`;
  const use = `context is ${percentOf(gauge, limit)}% full (${grouped(gauge.tokens)} of ${grouped(limit)} tokens), ${remaining} left`;
  const lead = { break: `${breakReason}, and ${use}.`, warning: `${use}.`, critical: `${use}. Snapshot taken.` };
  return `leftoff: ${lead[level]} Now is a good time for /ss.`;
}

export const bar = (percent: number, width = 20): string =>
  '█'.repeat(Math.round((percent * width) / 100)).padEnd(width, '░');
