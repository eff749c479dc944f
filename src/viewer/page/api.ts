import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../fault.ts';
import type { Input, Name, Output } from '../operations.ts';

const token = new URLSearchParams(location.search).get('token');

export async function call<Of extends Name>(name: Of, input: Input<Of>): Promise<Output<Of>> {
  const request = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(input) };
  const response = await fetch(`/api/${name}`, request).catch(() =>
    Promise.reject(new Error('leftoff ui has stopped. Run it again.')),
  );
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export type Query<Data> = { data?: Data; error?: string; reload(): void };

/** The answer for the latest input. The one before stays on screen until it comes. */
export function useQuery<Of extends Name>(name: Of, input: Input<Of>, delay = 0): Query<Output<Of>> {
  const [state, setState] = useState<Omit<Query<Output<Of>>, 'reload'>>({});
  const [round, setRound] = useState(0);
  const key = JSON.stringify(input);
  useEffect(() => {
    let isLatest = true;
    const ask = (): unknown =>
      call(name, JSON.parse(key))
        .then(
          (data) => ({ data }),
          (error) => ({ error: messageOf(error) }),
        )
        .then((next) => isLatest && setState(next));
    const timer = setTimeout(ask, delay);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [name, key, delay, round]);
  return { ...state, reload: () => setRound((before) => before + 1) };
}

/** A link within the page. */
export const href = (...parts: (string | number)[]): string => `#/${parts.map(encodeURIComponent).join('/')}`;
