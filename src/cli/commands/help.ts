import { Help, type Command } from 'commander';

const listsFlags = (section: string) => /^ {2}-/m.test(section);

/** Commander's help with the flags moved to the end, since a newcomer looks for a command first. */
export function commandsFirst(command: Command, helper: Help): string {
  const sections = new Help().formatHelp(command, helper).trimEnd().split('\n\n');
  const others = sections.filter((section) => !listsFlags(section));
  return `${[...others, ...sections.filter(listsFlags)].join('\n\n')}\n`;
}
