export type Warnings = {
  /** Percentages of the point where the client compacts. */
  warning: number;
  critical: number;
  /** A break point is worth a notice past this percentage, or past this many tokens. */
  break_percent: number;
  break_tokens: number;
};

export type Embedding = {
  model: string;
  /** An OpenAI-compatible endpoint. Without one the model runs locally. */
  url?: string;
  /** The variable that holds the endpoint's key. */
  api_key_env?: string;
};

/** An environment's rules. Its servers are left out: they may hold secrets, and only the relay needs them. */
export type Environment = {
  name: string;
  description?: string;
  paths: string[];
  omega: boolean;
  directive?: string;
  networks: { allowed: string[]; forbidden: string[] };
  /** Whatever else stands under `context`, a line each. */
  facts?: string;
  colour?: string;
  icon?: string;
};

/** The settings that hooks need. They hold no secret, so they can be cached on disk. */
export type Config = {
  hydrate: 'auto' | 'full' | 'pointer' | 'off';
  pointer_after_days: number;
  exclude: string[];
  decay_days: number;
  recall_on_prompt: boolean;
  warn: Warnings;
  embedding: Embedding;
  environments: Environment[];
  default_environment?: string;
  /** Why the file as it is now was not applied. */
  problem?: string;
};

export const DEFAULTS: Config = {
  hydrate: 'auto',
  pointer_after_days: 14,
  exclude: [],
  decay_days: 90,
  recall_on_prompt: true,
  warn: { warning: 70, critical: 85, break_percent: 50, break_tokens: 150_000 },
  embedding: { model: 'Xenova/all-MiniLM-L6-v2' },
  environments: [],
};
