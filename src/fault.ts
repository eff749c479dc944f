/** A failure that the user can act on. Its message is one line that says how, and is shown without a stack. */
export class Fault extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
