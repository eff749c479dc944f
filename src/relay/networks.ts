import { BlockList, isIP, isIPv6 } from 'node:net';
import type { Environment } from '../config/settings.ts';
import { mapStrings } from '../store/redact.ts';

type Block = { address: string; bits: number; family: 'ipv4' | 'ipv6' };

const DOTTED = /(?<![\d.])(\d{1,4}(?:\.\d{1,4}){3})(?!\.?\d)(?:\/(\d{1,2})(?![\w/]))?/g;
const COLONS = /(?<![\w:])((?:[\da-f]{0,4}:){2,7}[\da-f]{0,4})(?![\w:]|\.\d)(?:\/(\d{1,3})(?![\w/]))?/gi;
const URL_HOST = /:\/\/(?:[^\s/@]{0,200}@)?([\w.%]{1,60})/g;

function blockOf(address: string, bits?: string): Block {
  const most = isIPv6(address) ? 128 : 32;
  return { address, bits: Math.min(most, Number(bits ?? most)), family: most === 32 ? 'ipv4' : 'ipv6' };
}

/** A URL parser reads octal, hexadecimal and shortened addresses as the system does. */
const asHost = (text: string): string => (URL.canParse(`http://${text}`) ? new URL(`http://${text}`).hostname : '');

function blocksIn(text: string): Block[] {
  const dotted = [...text.matchAll(DOTTED)].flatMap(([, address = '', bits]) => [
    [asHost(address), bits],
    [address.split('.').map(Number).join('.'), bits],
  ]);
  // Without a digit it is more likely `a::b` in code.
  const colons = [...text.matchAll(COLONS)]
    .filter(([, address = '']) => /\d/.test(address))
    .map(([, address, bits]) => [address, bits]);
  const hosts = [...text.matchAll(URL_HOST)].map(([, host = '']) => [asHost(host)]);
  return [...dotted, ...colons, ...hosts].flatMap(([address = '', bits]) =>
    isIP(address) ? blockOf(address, bits) : [],
  );
}

function holds(outer: Block, inner: Block): boolean {
  const list = new BlockList();
  list.addSubnet(outer.address, outer.bits, outer.family);
  return list.check(inner.address, inner.family) && (outer.family !== inner.family || inner.bits >= outer.bits);
}

/** The first literal address or block in the arguments that the environment does not permit. Host names are not resolved. */
export function forbiddenAddress({ networks }: Environment, input: unknown): string | undefined {
  if (!networks.allowed.length && !networks.forbidden.length) return undefined;
  const [allowed, forbidden] = [networks.allowed, networks.forbidden].map((list) =>
    list.map((cidr) => blockOf(...(cidr.split('/') as [string, string?]))),
  ) as [Block[], Block[]];
  const texts = new Set<string>();
  mapStrings(input, (text, field) => {
    texts.add(text).add(field);
    return text;
  });
  const isRefused = (block: Block): boolean =>
    forbidden.some((other) => holds(other, block) || holds(block, other)) ||
    (allowed.length > 0 && !allowed.some((other) => holds(other, block)));
  return [...texts].flatMap(blocksIn).find(isRefused)?.address;
}
