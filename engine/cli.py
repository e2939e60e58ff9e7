"""What every command shares: --version, examples in --help, and errors as one line."""

import argparse
import glob
import importlib.util
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from hcdmg.engine.errors import UserError
from hcdmg.presets import ControlError


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> NoReturn:
        from importlib.metadata import version  # slow to import

        print(parser.prog, version("hcdmg"))
        parser.exit()


def command_parser(name: str, description: str, examples: Sequence[str]) -> argparse.ArgumentParser:
    epilog = "examples:\n" + "\n".join(f"  {name} {example}".rstrip() for example in examples)
    parser = argparse.ArgumentParser(
        name, description=description, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    return parser


def positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise ValueError(text)
        return value

    return positive_number


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UserError(f'this needs {module}; in the hcdmg folder, run: pip install ".[{extra}]"')


def printable(text: object) -> str:
    """Text from files and messages, with control characters spelled out so that no terminal obeys them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(line: object) -> None:
    """If nobody reads the output any more, the work goes on without it."""
    try:
        print(printable(line), flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits


def complain(command: str, message: object) -> None:
    print(f"{command}: {printable(message)}", file=sys.stderr)


def expanded(paths: Sequence[Path]) -> list[Path]:
    """As a Unix shell would: `*` and `?` match, and a pattern that matches nothing stays. Brackets are only letters."""
    found = []
    for path in paths:
        pattern = str(path).replace("[", "[[]")
        found += [Path(name) for name in sorted(glob.glob(pattern))] or [path]  # noqa: PTH207 (it may be absolute)
    return found


def run_command(parser: argparse.ArgumentParser, job: Callable[[argparse.Namespace], int | None]) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the console lacks
    options = parser.parse_args()
    if sys.platform == "win32":  # its shells leave wildcards to the program
        for name, value in vars(options).items():
            if isinstance(value, list) and all(isinstance(each, Path) for each in value):
                setattr(options, name, expanded(value))
    try:
        sys.exit(job(options))
    except (UserError, ControlError, OSError) as error:
        complain(parser.prog, error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
