import { Argument, type Command } from 'commander';
import { define } from './command.ts';
import { print } from './output.ts';

/** The words that can follow each path of subcommands, deepest first. */
function wordsByPath(command: Command, path = ''): [path: string, words: string][] {
  const help = command.createHelp();
  const children = help.visibleCommands(command).filter((child) => child.name() !== 'help');
  const choices = command.registeredArguments.flatMap((argument) => argument.argChoices ?? []);
  const words = [
    ...children.map((child) => child.name()),
    ...choices,
    ...help.visibleOptions(command).flatMap(({ long }) => long ?? []),
  ];
  return [...children.flatMap((child) => wordsByPath(child, `${path}${child.name()} `)), [path, words.join(' ')]];
}

const bash = (program: Command): string =>
  [
    '_leftoff() {',
    '  local words',
    '  case "${COMP_WORDS[*]:1:$((COMP_CWORD-1))} " in',
    ...wordsByPath(program).map(([path, words]) => `    "${path}"*) words="${words}" ;;`),
    '  esac',
    '  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))',
    '}',
    'complete -o default -F _leftoff leftoff',
  ].join('\n');

const fish = (program: Command): string =>
  wordsByPath(program)
    .map(([path, words]) => {
      const seen = path
        .split(' ')
        .filter(Boolean)
        .map((name) => `__fish_seen_subcommand_from ${name}`);
      return `complete -c leftoff -n '${seen.join('; and ') || '__fish_use_subcommand'}' -a '${words}'`;
    })
    .join('\n');

const SCRIPTS = {
  bash,
  fish,
  zsh: (program: Command): string =>
    [
      '(( $+functions[compdef] )) || { autoload -U compinit && compinit; }',
      'autoload -U +X bashcompinit && bashcompinit',
      bash(program),
    ].join('\n'),
};

export function addCompletionCommand(program: Command): void {
  define(program, 'completion', 'Print a script that completes commands and options in your shell', [
    'completion bash >> ~/.bashrc',
    'completion fish > ~/.config/fish/completions/leftoff.fish',
  ])
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => void print(SCRIPTS[shell](program)));
}
