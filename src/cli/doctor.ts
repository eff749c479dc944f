import type { Command } from 'commander';
import type { Finding } from '../doctor/checks.ts';
import { defineReport, type Json } from './command.ts';
import { harmless, printJson, printStyled, styled } from './output.ts';

function printFinding({ check, ok, detail, remedy, fixed }: Finding): void {
  printStyled(
    `${ok ? styled('green', '✓') : styled('red', '✗')} ${styled('bold', check.padEnd(13))}${harmless(detail)}`,
  );
  if (fixed ?? remedy)
    printStyled(`${' '.repeat(15)}${styled(ok ? 'dim' : 'yellow', fixed ? `Fixed: ${fixed}` : (remedy as string))}`);
}

async function doctor({ fix = false, json }: Json & { fix?: boolean }): Promise<void> {
  const { diagnose } = await import('../doctor/checks.ts');
  const findings: Finding[] = [];
  for await (const finding of diagnose(fix)) {
    findings.push(finding);
    if (!json) printFinding(finding);
  }
  if (json) printJson(findings);
  if (findings.some(({ ok }) => !ok)) process.exitCode = 1;
}

export function addDoctorCommand(program: Command): void {
  defineReport(program, 'doctor', 'Prove that leftoff works, and say how to mend what does not', [
    'doctor',
    'doctor --fix',
  ])
    .option('--fix', 'apply the safe remedies')
    .action(doctor);
}
