import { redact } from '../store/redact.ts';
import { clip, gist } from '../text/clip.ts';
import type { Happening } from './events.ts';

export const MAX_COMMAND = 600;

export type Step = {
  /** The command that matters in a line of shell, without `cd`, pipes or redirections. */
  text: string;
  /** What it checks, or for any other command its first two words. */
  family: string;
  isCheck: boolean;
  /** Paths and filters that narrow it. */
  targets: string[];
};

const LOOKS =
  /^(?:cd|ls|cat|echo|printf|grep|rg|ag|find|fd|head|tail|wc|sed|awk|sort|uniq|cut|tr|tee|jq|diff|which|type|command|test|\[+|sleep|pwd|stat|file|tree|ps|pgrep|pkill|kill|lsof|true|false|export|set|source|for|do|done|if|then|else|fi|while|xargs|mkdir|rm|cp|mv|touch|#.*|git (?:-C|status|diff|log|show|grep|ls-\S+|rev-\S+|cat-file|branch|config|remote|stash|add|check-ignore|blame|merge-base)|gh (?:api|run|\w+ (?:view|list|diff|checks)))(?: |$)/;
const RUNNER =
  /^(?:(?:npx|bunx|uvx|uv run|poetry run|bundle exec|pnpm exec|python3? -m|time|timeout \S+|sudo|env|\w+=\S*) +){0,8}/;
const TASK =
  /^(?:npm|pnpm|yarn|bun|deno|make|just|mise|task|go|cargo|dotnet|mvn|\S*gradlew?|swift|mix|rake|nx|turbo|zig|flutter|composer)$/;
const CHECKS: [family: string, task: RegExp, program: RegExp][] = [
  [
    'test',
    /(?:^|:)(?:test|e2e|spec|nextest)/,
    /^(?:pytest|unittest|jest|vitest|mocha|rspec|phpunit|tox|ctest|playwright|bats)$/,
  ],
  ['lint', /(?:^|:)(?:lint|clippy|vet)/, /^(?:eslint|biome|ruff|golangci-lint|shellcheck|rubocop|flake8)$/],
  ['format', /(?:^|:)(?:fmt|format)/, /^(?:prettier|black)$/],
  ['types', /(?:^|:)(?:type-?check|tsc)/, /^(?:tsc|mypy|pyright|ty)$/],
  ['build', /(?:^|:)(?:build|compile)/, /^(?:gcc|clang|javac|rustc|cmake|xcodebuild)$/],
  ['check', /^(?:ci|check|verify)/, /^pre-commit$/],
];
const FAILED =
  /^[ \t]{0,8}(?:--- FAIL|FAIL(?:ED)?\b|\(fail\)|not ok \d|[✗✖×] |panic:|error(?:\[[\w-]{1,40}\])?:|Traceback \(|npm (?:ERR!|error)|\S{1,200}:\d+:\d+: )|\b[1-9]\d{0,5} (?:failed|failing|fail|errors?)\b(?! *\(\d+ fixed)|\berror TS\d|ERROR task failed|exited with code [1-9]/m;
const TELLING =
  /error|fail|fatal|panic|expected|assert|exception|denied|refused|rejected|cannot|not found|:\d+:\d+|^[a-z]{1,4}\d{3,4}:? /i;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are terminal colour codes
const COLOUR = /\u001b\[[0-9;]{0,20}[A-Za-z]/g;

function stepOf(segment: string): Step {
  const bare = segment.replace(/ \d?>>?(?:&\d| ?\S+)/g, '').trim();
  const text = bare.includes('(') ? bare : bare.replace(/\)$/, '');
  const [path = '', ...words] = text.replace(RUNNER, '').split(/ +/);
  const program = path.slice(path.lastIndexOf('/') + 1);
  const plain = words.filter((word) => !word.startsWith('-') && word !== 'run');
  for (const [family, task, tool] of CHECKS) {
    const at = TASK.test(program) ? plain.slice(0, 3).findIndex((word) => task.test(word)) : -1;
    if (at < 0 && !tool.test(program) && !(family === 'test' && words.includes('--test'))) continue;
    if (/^(?:npm|composer)$/.test(program) && words[0] === 'ci') break;
    const suite = family === 'test' ? (plain[at]?.split(':').slice(1) ?? []) : [];
    const targets = [...suite, ...plain.slice(at + 1)].filter(
      (word) => !/^(?:\.|\.\/\.\.\.|check|ci|all|coverage|\d+\w?)$/.test(word),
    );
    return {
      text,
      family,
      isCheck: true,
      targets: targets.map((word) => word.replace(/^["']|^\.\/|["']$|\/\.\.\.$/g, '')),
    };
  }
  return { text, family: `${program} ${plain[0] ?? ''}`.trim(), isCheck: false, targets: [] };
}

/** The commands in a line of shell that do something, as opposed to looking around. */
export function stepsOf(command: string): Step[] {
  const [script = ''] = command.replace(/\\\n/g, ' ').split('<<');
  const pipelines = script.match(/(?:"[^"]*"|'[^']*'|>&|[^;&\n])+/g) ?? [];
  const heads = pipelines.map(
    (pipeline) => /^(?:"[^"]*"|'[^']*'|[^|])*/.exec(pipeline)?.[0].replace(/^[\s(]+/, '') ?? '',
  );
  return heads.filter((head) => head && !LOOKS.test(head)).map(stepOf);
}

/** A long output's two ends, where its verdict is. */
const ends = (output: string): string =>
  (output.length > 16_000 ? `${output.slice(0, 8_000)}\n${output.slice(-8_000).replace(/^.*/, '')}` : output).replace(
    COLOUR,
    '',
  );

function failureIn(output: string): string {
  const lines = redact(output)
    .split('\n')
    .map((line) => gist(line, 200));
  const content = lines.filter((line) => /[^\s=_*-]/.test(line) && !/^Exit code \d+$/.test(line));
  const telling = content.filter(
    (line) =>
      (FAILED.test(line) || TELLING.test(line)) &&
      !/^(?:\(pass\)|ok |✓|--- PASS|=== RUN|[$>] |\d+ \|)|PASSED/.test(line),
  );
  return clip([...new Set(telling.length ? telling : content.slice(-2))].slice(0, 4).join(' | '), 500) || 'no output';
}

function commitIn(command: string, output: string): Happening[] {
  const [, sha, printed] = /^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)/m.exec(output) ?? [];
  const written = /<<-?\s?['"]?\w+['"]?\n\s*(.+)/.exec(command)?.[1] ?? /\s-\w?m\s?["']?([^"'\n]+)/.exec(command)?.[1];
  const subject = printed ?? (/nothing (?:added )?to commit|^(?:fatal|error):/m.test(output) ? undefined : written);
  return subject ? [{ kind: 'commit', subject: gist(redact(subject), 200), sha }] : [];
}

/** What a finished command amounts to. A check is judged by its output too, since a pipe hides its exit code. */
export function readOutcome(command: string, rawOutput: string, exitedBadly: boolean): Happening[] {
  const steps = stepsOf(command);
  if (!steps.length) return [];
  const output = ends(rawOutput);
  const failed = exitedBadly || (steps.some((step) => step.isCheck) && FAILED.test(output));
  // grep exits 1 when it finds no failure to show.
  if (exitedBadly && /\|\s*(?:grep|rg)\b/.test(command) && !TELLING.test(output)) return [];
  const happenings: Happening[] = [{ kind: 'outcome', command, failure: failed ? failureIn(output) : undefined }];
  if (
    steps.some((step) => /^git (?:-\S+ \S+ )*commit\b/.test(step.text.replace(RUNNER, ''))) ||
    (/git commit\b/.test(command) && /^\[.+\] /m.test(output))
  ) {
    happenings.push(...commitIn(exitedBadly ? '' : command, output));
  }
  const url =
    /\b(?:gh pr|glab mr) create/.test(command) && /https:\/\/\S{1,200}\/(?:pull|merge_requests)\/\d+/.exec(output)?.[0];
  if (url && !exitedBadly) happenings.push({ kind: 'pull-request', url: redact(url) });
  return happenings;
}
