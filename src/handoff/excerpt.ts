/** One message, with what each of its sentences is worth to someone taking over. */
export type Message = { label: string; sentences: string[]; worth: number[] };

const GAP = '…';

function quote({ label, sentences }: Message, chosen: Set<number>): string {
  const parts = sentences.map((sentence, index) => (chosen.has(index) ? sentence : GAP));
  const text = parts.filter((part, index) => part !== GAP || parts[index - 1] !== GAP).join(' ');
  return `- ${label}: "${text.replace(/;$/, '')}"`;
}

/** The sentences worth most that fit in `budget` characters, each said once, in their order. */
export function excerpt(messages: Message[], budget: number): string[] {
  const chosen = messages.map(() => new Set<number>());
  // Room is left empty rather than filled with what is long settled.
  const least = 0.25 * (3_000 / Math.max(budget, 3_000)) ** 2;
  const candidates = messages.flatMap(({ worth }, message) =>
    worth.flatMap((value, index) => (value < least ? [] : { message, index, value })),
  );
  candidates.sort((a, b) => b.value - a.value || b.message - a.message);
  const seen = new Set<string>();
  let left = budget;
  for (const { message, index, value } of candidates) {
    const { label, sentences, worth } = messages[message] as Message;
    const [sentence, taken] = [sentences[index] as string, chosen[message] as Set<number>];
    // A sentence is not taken just because it is shorter than the one that it follows from.
    const isOrphan = index > 0 && value <= (worth[index - 1] as number) && !seen.has(sentences[index - 1] as string);
    const gaps = [index - 1, index + 1].filter(
      (next) => next >= 0 && next < sentences.length && !taken.has(next),
    ).length;
    const cost = sentence.length + 1 + (taken.size ? 2 * (gaps - 1) : 2 * gaps + label.length + 6);
    if (isOrphan || cost > left || (sentence.length > 20 && seen.has(sentence))) continue;
    left -= cost;
    taken.add(index);
    seen.add(sentence);
  }
  return messages.flatMap((message, index) => (chosen[index]?.size ? [quote(message, chosen[index])] : []));
}
