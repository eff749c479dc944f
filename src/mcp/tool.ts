import type { CallToolResult, Tool as Definition } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { toList } from '../text/lists.ts';

export type Tool = { definition: Definition; call(home: Home, view: Viewpoint, input: unknown): Promise<string> };

type Spec<Shape extends z.ZodRawShape> = {
  name: string;
  description: string;
  input: Shape;
  effect: 'reads' | 'writes' | 'destroys';
  /** The client otherwise shows only a tool's name until the model searches for it. */
  alwaysLoad?: boolean;
  run(home: Home, view: Viewpoint, input: z.output<z.ZodObject<Shape>>): string | Promise<string>;
};

export function tool<Shape extends z.ZodRawShape>({
  name,
  description,
  input,
  effect,
  alwaysLoad,
  run,
}: Spec<Shape>): Tool {
  const schema = z.object(input);
  const { $schema, ...inputSchema } = z.toJSONSchema(schema, { io: 'input' });
  const annotations = effect === 'reads' ? { readOnlyHint: true } : { destructiveHint: effect === 'destroys' };
  return {
    definition: {
      name,
      description,
      inputSchema: inputSchema as Definition['inputSchema'],
      annotations,
      _meta: alwaysLoad ? { 'anthropic/alwaysLoad': true } : undefined,
    },
    async call(home, view, raw) {
      const given = Object.entries(raw ?? {}).filter(([, value]) => value !== null);
      const { data, error } = schema.safeParse(Object.fromEntries(given));
      if (error) throw new Fault(error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`).join('; '));
      return run(home, view, data);
    },
  };
}

/** Models send a list as an array, as a JSON-encoded array or as one string. */
export const strings = z.preprocess(toList, z.array(z.string()));

export const textResult = (text: string, isError?: boolean): CallToolResult => ({
  content: [{ type: 'text', text }],
  isError,
});
