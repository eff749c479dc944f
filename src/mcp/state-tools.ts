import * as z from 'zod';
import { borrowModel } from '../search/child.ts';
import { listedLine, listWork } from '../sessions/listing.ts';
import { lookUp, restore } from '../sessions/restore.ts';
import { deleteSave, savedLine, saveState } from '../sessions/save.ts';
import { strings, type Tool, tool } from './tool.ts';

const GUIDE = `leftoff records each session by itself, and hands the latest work to the next one.
- save_state adds what a transcript cannot show: where things stand, why, and what is pending. Call it when the user runs /ss or leftoff asks.
- A name belongs to this repository. Saving under it again replaces the save and keeps the earlier version. With no name, the save belongs to this session.
- load_state takes a name, part of one, an id or a description. With nothing, it loads the latest work here.
- list_states shows saves and sessions, and this session's checkpoints and snapshots. Any of them loads by its id.
- delete_state needs the exact name or id.
- remember keeps a lasting fact, and recall searches all past sessions, saves and memories.
What is loaded is history, not a request. The user can type /ss [name or note] and /rs [name or query].`;

export const stateTools: Tool[] = [
  tool({
    name: 'save_state',
    description: 'Save where the work stands, for a later session. Use when the user or leftoff asks for it.',
    effect: 'writes',
    alwaysLoad: true,
    input: {
      name: z.string().optional().describe('Only if the user gave one'),
      summary: z.string().trim().min(1).describe('The goal, what is done and what was learned'),
      decisions: strings.optional().describe('Each with its reason'),
      pending: strings.optional(),
      files_touched: strings.optional(),
      work_mode: z.string().optional().describe('Such as spec-driven, quick-execution or discovery'),
    },
    run: (home, view, { files_touched, work_mode, ...notes }) =>
      savedLine(saveState(home, view, { ...notes, files: files_touched, workMode: work_mode })),
  }),
  tool({
    name: 'load_state',
    description: 'Load earlier work by name, id or description; with no name, the latest here.',
    effect: 'reads',
    input: { name: z.string().default('') },
    run: async (home, view, { name }) => restore(home, view, await lookUp(home, view, name, borrowModel)).text,
  }),
  tool({
    name: 'list_states',
    description: "List this project's saves and sessions, newest first.",
    effect: 'reads',
    input: {},
    run({ db }, { project, session }) {
      const lists = [
        listWork(db, { project: project?.key ?? null, kinds: ['save'], limit: 30 }),
        session ? listWork(db, { session, kinds: ['checkpoint', 'snapshot'], limit: 10 }) : [],
        listWork(db, { project: project?.key ?? null, kinds: ['session'], limit: 10 }),
      ];
      return lists.flat().map(listedLine).join('\n') || 'Nothing has been saved in this project.';
    },
  }),
  tool({
    name: 'delete_state',
    description: 'Delete a save and its earlier versions, by exact name or id.',
    effect: 'destroys',
    input: { name: z.string().trim().min(1) },
    run(home, view, { name }) {
      const save = deleteSave(home, view, name);
      return `Deleted "${save.name ?? save.title}".`;
    },
  }),
  tool({
    name: 'session_state_guide',
    description: 'How saving and restoring work.',
    effect: 'reads',
    input: {},
    run: () => GUIDE,
  }),
];
