export type Todo = { id?: string; title: string; status: 'pending' | 'in_progress' | 'completed' };

/** What happened in a session, in terms that belong to no one client. All text is already redacted. */
export type Happening =
  /** The user's own words. `question` is what an answer replied to. */
  | { kind: 'said'; text: string; how: 'typed' | 'mid-turn' | 'answer' | 'rejection'; question?: string }
  | { kind: 'reply'; text: string }
  | { kind: 'tool'; name: string; target?: string }
  | { kind: 'run'; command: string }
  /** How a command ended: with `failure`, the telling lines of its output. */
  | { kind: 'outcome'; command: string; failure?: string }
  | { kind: 'edit'; path: string }
  | { kind: 'commit'; subject: string; sha?: string }
  | { kind: 'pull-request'; url: string }
  | { kind: 'todos'; todos: Todo[] }
  | { kind: 'todo'; id: string; title?: string; status: Todo['status'] | 'deleted' }
  | { kind: 'plan'; text: string }
  | { kind: 'recap'; text: string }
  | { kind: 'title'; text: string; chosen: boolean }
  | { kind: 'branch'; name: string }
  | { kind: 'interrupt' }
  /** Context use when a turn began. */
  | { kind: 'usage'; tokens: number }
  | { kind: 'compaction'; automatic: boolean; before: number; after: number }
  /** The client's own summary at a compaction. */
  | { kind: 'summary'; text: string };

export type Event = Happening & { at: number };
export type Numbered = Event & { seq: number };

/** What one line of a transcript amounts to. */
export type Entry = {
  at?: number;
  happenings: Happening[];
  /** Set when the line opens a turn. Two turns with one parent mean that the first was rewound. */
  turn?: {
    id: string;
    parent?: string;
    /** It is only a compaction, at which a fork's copy may begin. */
    goesOn?: boolean;
  };
  usage?: { tokens: number; model?: string; window?: number };
  cwd?: string;
  branch?: string;
  scripted?: boolean;
  /** The session that this one was forked from, where its transcript holds no copy of that one. */
  continues?: string;
  /** A subagent has finished, and its own transcript may hold edits. */
  agent?: string;
  /** The session ran with leftoff switched off from here on. */
  disabled?: boolean;
};

/** What a reader has to remember between lines. It is stored with the cursor. */
export type Reading = {
  /** Tool calls that wait for their results. */
  calls: Record<string, { name: string; subject: string; at?: number }>;
  /** Input typed during a turn and not yet delivered; null where it was not the user's. */
  queue: (string | null)[];
  /** Queued input already reported, which newer clients record a second time. */
  delivered?: string;
  /** The turn is one of our own commands, whose replies only echo what we supplied. */
  ours?: boolean;
  /** Codex's latest turns, which a rollback counts back through. */
  turns?: string[];
  /** Codex reports messages, commands and patches as finished items. Its calls may be scripts, which say nothing of them. */
  paginated?: boolean;
};

export const newReading = (): Reading => ({ calls: {}, queue: [] });
