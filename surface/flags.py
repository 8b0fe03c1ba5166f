"""Prints each command with its arguments, flags, defaults and choices, and none of their prose."""

import re

from tamis_command import run

# A row of a section of the help, with the lines that it wraps onto.
ROW = re.compile(r"^ {2,6}(\S.*?)(?: {2,}|$)(.*(?:\n {7,}.*)*)", re.MULTILINE)
VALUES = re.compile(r"\[(?:default: \S+|possible values: [^]]+)]")


def describe(command: str) -> None:
    print(f"tamis {command}".strip())
    flags, commands = [], []
    for section in run(f"{command} -h").split("\n\n"):
        for name, prose in ROW.findall(section):
            if section.startswith("Commands:"):
                commands.append(name)
            elif section.startswith("Arguments:"):
                print(f"    {name}")
            elif name.startswith("-"):
                flags.append(" ".join([name, *VALUES.findall(" ".join(prose.split()))]))
    for flag in sorted(flags):
        print(f"    {flag}")
    for name in sorted(set(commands) - {"help"}):
        describe(f"{command} {name}".strip())


if __name__ == "__main__":
    describe("")
