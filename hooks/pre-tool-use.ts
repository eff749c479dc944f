import { OUR_TOOL_PREFIX } from '../src/transcript/claude-tools.ts';
import { fields, string } from '../src/transcript/fields.ts';
import type { HookInput } from './input.ts';

/** Reading and saving, so that an unattended run never waits on us. Deleting keeps its prompt. */
const APPROVED = [
  'save_state',
  'load_state',
  'list_states',
  'session_state_guide',
  'remember',
  'remember_skill',
  'recall',
  'context',
  'update_memory',
  'get_environment',
];

/** The server outlives `/clear`, so each call is told which session it belongs to. */
export function preToolUse({ id, fields: own }: HookInput): string {
  if (!APPROVED.some((name) => string(own.tool_name) === OUR_TOOL_PREFIX + name)) return '';
  const updatedInput = { ...fields(own.tool_input), session_id: id };
  return JSON.stringify({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow', updatedInput },
  });
}
