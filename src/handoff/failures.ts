import { type Step, stepsOf } from '../transcript/shell.ts';

export type Failure = {
  /** The commands that ran together, any of which may be the one that failed. */
  steps: Step[];
  output: string;
  turn: number;
  /** Files have been edited since, and the command has not run again. */
  edited?: boolean;
};

const MAX_FAILURES = 3;
/** Of several checks run together, this shows that it was the tests that failed. */
const TEST_OUTPUT = /FAIL|\(fail\)|not ok \d|\d (?:failed|failing)|Assertion/;

/** Whether a run of `later` would have met the failure of `earlier` again. */
function covers(later: Step, earlier: Step, output: string): boolean {
  const sameKind =
    later.family === earlier.family ||
    (later.family === 'lint' && earlier.family === 'format') ||
    (earlier.isCheck && later.isCheck && [later.family, earlier.family].includes('check'));
  // Tests that run have compiled.
  if (!sameKind)
    return (
      earlier.family === 'build' && later.family === 'test' && later.text.split(' ')[0] === earlier.text.split(' ')[0]
    );
  const isRelated = (target: string): boolean =>
    output.includes(target) || earlier.targets.some((old) => old.startsWith(target));
  return !later.targets.length || later.targets.some(isRelated);
}

/** The failures that stand after a command has ended, with `output` if it failed. */
export function afterOutcome(
  failures: Failure[],
  command: string,
  output: string | undefined,
  turn: number,
): Failure[] {
  const all = stepsOf(command);
  const standing = failures.flatMap((failure) => {
    const open = failure.steps.filter((earlier) => !all.some((later) => covers(later, earlier, failure.output)));
    return open.length === failure.steps.length ? [failure] : [];
  });
  if (output === undefined) return standing;
  const tests = TEST_OUTPUT.test(output) ? all.filter((step) => step.family === 'test') : [];
  const checks = tests.length ? tests : all.filter((step) => step.isCheck);
  return [...standing, { steps: checks.length ? checks : all.slice(-1), output, turn }].slice(-MAX_FAILURES);
}

export const isCheck = (failure: Failure): boolean => failure.steps.some((step) => step.isCheck);
export const commandOf = (failure: Failure): string => failure.steps.map((step) => step.text).join(' && ');
