import { OUR_TOOL_PREFIX } from '../transcript/claude-tools.ts';
import { type Fields, string } from '../transcript/fields.ts';
import { hashOf } from '../transcript/lines.ts';
import { listAll, type Upstream } from './upstream.ts';

/** Something that an upstream offers, and its own name for it. */
export type Route = { upstream: Upstream; name: string; item: Fields };

/** The client drops a tool whose full name is longer than 128 characters. */
const MAX_NAME = 128 - OUR_TOOL_PREFIX.length;

/** `<server>__<name>`, in the characters and length that the client takes. Every such name has `__`, and none of ours does. */
export function exposedName({ spec }: Upstream, name: string, isTaken: (name: string) => boolean): string {
  const full = spec.isRelay && /^[\w.-]{1,40}__./.test(name) ? name : `${spec.name}__${name}`;
  const plain = full.replace(/[^\w-]/g, '_');
  if (plain.length <= MAX_NAME && !isTaken(plain)) return plain;
  return `${plain.slice(0, MAX_NAME - 9)}_${(hashOf(Buffer.from(`${spec.name} ${name}`)) >>> 0).toString(16).padStart(8, '0')}`;
}

export function routesOf(offers: { upstream: Upstream; items: Fields[] }[], prefixed: boolean): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const { upstream, items } of offers) {
    for (const item of items) {
      const name = string(item.name);
      routes.set(prefixed ? exposedName(upstream, name, (taken) => routes.has(taken)) : name, { upstream, name, item });
    }
  }
  return routes;
}

export const LISTS = {
  'prompts/list': { capability: 'prompts', field: 'prompts' },
  'resources/list': { capability: 'resources', field: 'resources' },
  'resources/templates/list': { capability: 'resources', field: 'resourceTemplates' },
} as const;

export const having = (upstreams: Upstream[], capability: 'prompts' | 'resources' | 'logging'): Upstream[] =>
  upstreams.filter(({ client }) => client?.getServerCapabilities()?.[capability]);

/** A list from every server that has it. One that fails leaves only its own part out. */
export function gather(
  upstreams: Upstream[],
  method: keyof typeof LISTS,
): Promise<{ upstream: Upstream; items: Fields[] }[]> {
  const { capability, field } = LISTS[method];
  const ask = async (upstream: Upstream): Promise<Fields[]> =>
    upstream.client ? listAll(upstream.client, method, field).catch(() => []) : [];
  return Promise.all(having(upstreams, capability).map(async (upstream) => ({ upstream, items: await ask(upstream) })));
}

/** Resources keep their URIs. One belongs to the first server that lists it, or a template or scheme for it. */
export async function ownerOfResource(upstreams: Upstream[], uri: string): Promise<Upstream | undefined> {
  const able = having(upstreams, 'resources');
  if (able.length < 2) return able[0];
  const offers = (await Promise.all([gather(able, 'resources/list'), gather(able, 'resources/templates/list')])).flat();
  const tests = [
    (item: Fields): boolean => item.uri === uri || item.uriTemplate === uri,
    (item: Fields): boolean => !!item.uriTemplate && uri.startsWith(string(item.uriTemplate).split('{')[0] as string),
    (item: Fields): boolean => string(item.uri).split(':')[0] === uri.split(':')[0],
  ];
  return tests.map((test) => offers.find(({ items }) => items.some(test))).find(Boolean)?.upstream;
}
