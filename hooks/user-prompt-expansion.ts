import type { Home } from '../src/home.ts';
import { string } from '../src/transcript/fields.ts';
import { runCommand } from './commands.ts';
import type { HookInput, HookOutput } from './input.ts';

export function userPromptExpansion(home: Home, input: HookInput): Promise<HookOutput> {
  const name = /^leftoff:(\w+)$/.exec(string(input.fields.command_name))?.[1] ?? '';
  return runCommand(home, input, { name, words: string(input.fields.command_args), isSlash: true });
}
