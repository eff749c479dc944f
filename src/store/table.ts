import type { Db, Value } from './driver.ts';

/** Rows of one table as plain records: camelCase fields, with JSON and boolean columns decoded. */
export type Table<Row extends { key: number }> = {
  /** `clause` is constant SQL that follows FROM; values are bound. */
  select(db: Db, clause: string, ...values: Value[]): Row[];
  insert(db: Db, row: Omit<Row, 'key'>): Row;
  update(db: Db, key: number, changes: Partial<Row>): void;
};

const columns: Record<string, string> = {};
function columnOf(field: string): string {
  columns[field] ??= field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return columns[field];
}
const fieldOf = (column: string): string => column.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

function encode(value: unknown): Value {
  if (typeof value === 'boolean') return Number(value);
  return value && typeof value === 'object' ? JSON.stringify(value) : (value as Value);
}

/** A `synced` table has two more columns, which only sync reads: `dirty` counts changes not yet sent, and `version` is the server's. */
export function table<Row extends { key: number }>(
  name: string,
  { json = [], flags = [], synced = false }: { json?: (keyof Row)[]; flags?: (keyof Row)[]; synced?: boolean } = {},
): Table<Row> {
  const fields: Record<string, keyof Row> = {};

  function decode(stored: Record<string, Value>): Row {
    const row: Partial<Record<keyof Row, unknown>> = {};
    for (const column in stored) {
      if (column === 'dirty' || column === 'version') continue;
      fields[column] ??= fieldOf(column) as keyof Row;
      row[fields[column]] = stored[column];
    }
    for (const field of json) row[field] = JSON.parse(row[field] as string);
    for (const field of flags) row[field] = Boolean(row[field]);
    return row as Row;
  }

  return {
    select: (db, clause, ...values) =>
      db.all<Record<string, Value>>(`SELECT ${name}.* FROM ${name} ${clause}`, ...values).map(decode),
    insert(db, row) {
      const names = Object.keys(row).map(columnOf);
      const sql = `INSERT INTO ${name} (${names.join()}) VALUES (?${',?'.repeat(names.length - 1)})`;
      return { ...row, key: db.run(sql, ...Object.values(row).map(encode)).lastInsertRowid } as Row;
    },
    update(db, key, changes) {
      const assignments = Object.keys(changes).map((field) => `${columnOf(field)} = ?`);
      db.run(
        `UPDATE ${name} SET ${assignments.join()}${synced ? ', dirty = dirty + 1' : ''} WHERE key = ?`,
        ...Object.values(changes).map(encode),
        key,
      );
    },
  };
}
