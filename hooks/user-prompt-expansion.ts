import { Fault } from '../src/fault.ts';
import type { Home } from '../src/home.ts';
import { ownModel } from '../src/search/model.ts';
import { openSession } from '../src/sessions/capture.ts';
import { type Viewpoint, viewOf } from '../src/sessions/choose.ts';
import { lookUp, restore } from '../src/sessions/restore.ts';
import { readSaveArguments, savedLine, saveState } from '../src/sessions/save.ts';
import { string } from '../src/transcript/fields.ts';
import type { HookInput, HookOutput } from './input.ts';

function ss(home: Home, view: Viewpoint, words: string): HookOutput {
  const saved = saveState(home, view, readSaveArguments(words));
  const naming = saved.save.name ? `with the name ${JSON.stringify(saved.save.name)}` : 'with no name';
  return {
    line: `leftoff: ${savedLine(saved)}`,
    context: `leftoff has saved the conversation's facts. Now call save_state ${naming} to add your summary.`,
  };
}

async function rs(home: Home, view: Viewpoint, words: string): Promise<HookOutput> {
  const { found, text, line } = restore(home, view, await lookUp(home, view, words, ownModel));
  return found ? { context: text, line } : { answer: line };
}

const COMMANDS: Record<string, (home: Home, view: Viewpoint, words: string) => HookOutput | Promise<HookOutput>> = {
  'leftoff:ss': ss,
  'leftoff:rs': rs,
};

/** Our slash commands. Their arguments arrive here as data, and never pass through a shell. */
export async function userPromptExpansion(home: Home, input: HookInput): Promise<HookOutput> {
  const command = COMMANDS[string(input.fields.command_name)];
  if (!command) return {};
  const session = openSession(home, input);
  if (!session)
    return { answer: 'leftoff: this session is not recorded: it is disabled, forgotten or in an excluded folder.' };
  try {
    return await command(home, viewOf(home.db, session), string(input.fields.command_args));
  } catch (error) {
    if (error instanceof Fault) return { answer: `leftoff: ${error.message}` };
    throw error;
  }
}
