/** A list as models and other tools write it: an array, a JSON-encoded array, or one string. Anything else is returned as it is. */
export function toList(value: unknown): unknown {
  if (Array.isArray(value))
    return value.map((item) => (typeof item === 'string' ? item : JSON.stringify(item))).filter((item) => item?.trim());
  if (typeof value !== 'string') return value;
  try {
    const parsed = JSON.parse(value);
    return toList(Array.isArray(parsed) ? parsed : [value]);
  } catch {
    return toList([value]);
  }
}

export const stringsIn = (value: unknown): string[] =>
  typeof value === 'string' || Array.isArray(value) ? (toList(value) as string[]) : [];
