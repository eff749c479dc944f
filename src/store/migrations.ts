/** The store's version is the number of these that have run. A released entry never changes. */
export const MIGRATIONS: string[] = [
  `
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE projects (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, remote TEXT, root TEXT);
CREATE TABLE places (
  path TEXT PRIMARY KEY, stamp TEXT, project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE sessions (
  key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
  dirty INTEGER NOT NULL DEFAULT 1, version INTEGER NOT NULL DEFAULT 0,
  worktree TEXT NOT NULL, environment TEXT, branch TEXT, standing INTEGER NOT NULL,
  started_at INTEGER NOT NULL, active_at INTEGER NOT NULL, ended_at INTEGER, continues TEXT, transcript TEXT,
  title TEXT NOT NULL, task TEXT NOT NULL, context TEXT NOT NULL, blockers TEXT NOT NULL, next_steps TEXT NOT NULL,
  spans TEXT NOT NULL, gauge TEXT NOT NULL, cursor TEXT NOT NULL, state TEXT NOT NULL
);
CREATE INDEX sessions_recent ON sessions (project, active_at);
CREATE INDEX sessions_scope ON sessions (project, environment);
CREATE INDEX sessions_open ON sessions (project, active_at) WHERE ended_at IS NULL;

CREATE TABLE events (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, seq INTEGER NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL
);
CREATE UNIQUE INDEX events_order ON events (session, seq);
CREATE INDEX events_said ON events (session, seq) WHERE kind IN ('said', 'plan');

CREATE TABLE turns (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, id TEXT NOT NULL, parent TEXT, seq INTEGER NOT NULL,
  PRIMARY KEY (session, seq, id)
) WITHOUT ROWID;
CREATE INDEX turns_id ON turns (id);
CREATE INDEX turns_parent ON turns (parent);

CREATE TABLE files (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, path TEXT NOT NULL, seq INTEGER NOT NULL,
  PRIMARY KEY (session, path)
) WITHOUT ROWID;

CREATE TABLE saves (
  key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project INTEGER REFERENCES projects ON DELETE CASCADE,
  dirty INTEGER NOT NULL DEFAULT 1, version INTEGER NOT NULL DEFAULT 0, shared INTEGER NOT NULL,
  session TEXT, environment TEXT, branch TEXT, kind TEXT NOT NULL, name TEXT, name_key TEXT, at INTEGER NOT NULL,
  replaced INTEGER NOT NULL, reason TEXT, author TEXT,
  title TEXT NOT NULL, task TEXT NOT NULL, context TEXT NOT NULL, blockers TEXT NOT NULL, next_steps TEXT NOT NULL,
  spans TEXT NOT NULL, notes TEXT NOT NULL
);
CREATE INDEX saves_recent ON saves (project, kind, at);
CREATE INDEX saves_named ON saves (name_key) WHERE name_key IS NOT NULL;
CREATE INDEX saves_session ON saves (session);

CREATE TABLE memories (
  key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, project INTEGER REFERENCES projects ON DELETE CASCADE,
  dirty INTEGER NOT NULL DEFAULT 1, version INTEGER NOT NULL DEFAULT 0, shared INTEGER NOT NULL,
  environment TEXT, kind TEXT NOT NULL, content TEXT NOT NULL, content_key TEXT NOT NULL, tags TEXT NOT NULL,
  files TEXT NOT NULL, importance REAL NOT NULL, pinned INTEGER NOT NULL, decay_days INTEGER, author TEXT NOT NULL,
  session TEXT, save TEXT, branch TEXT, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, recalled_at INTEGER NOT NULL,
  done_at INTEGER, archived_at INTEGER, superseded_by TEXT
);
CREATE INDEX memories_project ON memories (project, kind, importance, created_at);
CREATE INDEX memories_content ON memories (content_key);

CREATE TABLE passages (
  key INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,
  session INTEGER REFERENCES sessions ON DELETE CASCADE, save INTEGER REFERENCES saves ON DELETE CASCADE,
  memory INTEGER REFERENCES memories ON DELETE CASCADE,
  first INTEGER NOT NULL, last INTEGER NOT NULL, start INTEGER NOT NULL, length INTEGER NOT NULL, at INTEGER NOT NULL,
  waiting INTEGER NOT NULL
);
CREATE INDEX passages_session ON passages (session, last) WHERE session IS NOT NULL;
CREATE INDEX passages_save ON passages (save) WHERE save IS NOT NULL;
CREATE INDEX passages_memory ON passages (memory) WHERE memory IS NOT NULL;
CREATE INDEX passages_waiting ON passages (waiting) WHERE waiting > 0;
CREATE VIRTUAL TABLE terms USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER passages_deleted AFTER DELETE ON passages BEGIN DELETE FROM terms WHERE rowid = old.key; END;
CREATE TABLE vectors (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB NOT NULL);
CREATE TABLE sketches (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, bits BLOB NOT NULL);

CREATE TABLE terminals (
  pid INTEGER PRIMARY KEY, born TEXT NOT NULL, session TEXT NOT NULL, environment TEXT, seen_at INTEGER NOT NULL,
  server INTEGER, served TEXT
);
CREATE TABLE forgotten (id TEXT PRIMARY KEY, at INTEGER NOT NULL, dirty INTEGER NOT NULL DEFAULT 1) WITHOUT ROWID;
`,
];
