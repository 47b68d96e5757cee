"""The `swe-tokenizer` command. Each subcommand is the `command` of a module here, imported only when it is needed."""

import copy
import io
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TextIO

import click
from click.exceptions import NoArgsIsHelpError

from .. import __version__
from ..basics.files import is_full_disk
from .common import printable
from .windows import with_paths_expanded

_ON_WINDOWS = os.name == "nt"
_COMMANDS = (
    "tokenize",
    "playground",
    "decode",
    "encode",
    "merge",
    "train",
    "evaluate",
    "convert",
    "graft",
    "adapt",
    "push",
    "gguf",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f".{cmd_name}", __name__).command
        command = _naming_a_full_disk(command)
        return with_paths_expanded(command) if _ON_WINDOWS else command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _printable_usage_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            with _printable_usage_errors():
                super().invoke(ctx)
        except BrokenPipeError:
            _discard(sys.stdout)  # the reader has what it wanted
            _discard(sys.stderr)
            ctx.exit(141)
        except KeyboardInterrupt as interrupt:
            click.echo(" ".join(["\nInterrupted.", *getattr(interrupt, "__notes__", ())]), err=True)
            ctx.exit(130)
        except (ValueError, OSError, ImportError, MemoryError, FloatingPointError) as error:
            raise click.ClickException(_describe(error)) from error


@contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """click quotes some arguments as they were given, with their control characters."""
    try:
        yield
    except NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(printable(error.format_message()), error.ctx) from error


def _naming_a_full_disk(command: click.Command) -> click.Command:
    """Return a copy of the command that says what it was writing when it ran out of room. The system does not."""

    def run(**options: object) -> None:
        assert command.callback is not None
        try:
            command.callback(**options)
            sys.stdout.flush()
        except OSError as error:
            if not is_full_disk(error):
                raise
            output = options.get("output") or options.get("html_file") or "standard output"
            try:
                sys.stdout.flush()
            except OSError:
                output = "standard output"
                _discard(sys.stdout)
            remedy = f"make room there and in {tempfile.gettempdir()}, and try again"
            raise OSError(error.errno, f"{error.strerror}; {remedy}", str(output)) from error

    naming = copy.copy(command)
    naming.callback = run
    return naming


def _discard(stream: TextIO) -> None:
    """Give up on a stream that cannot be written, or Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return printable(f"{error.filename}: {error.strerror}")
    return "\n".join(map(printable, str(error).split("\n")))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="swe-tokenizer %(version)s")
def group() -> None:
    """Japanese Sub-Word Encoding: tokenize text, encode corpora, and train, convert and publish tokenizers."""


def _format_warning(message: Warning | str, *_: object, **__: object) -> str:
    return f"Warning: {printable(str(message))}\n"


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A locale that cannot write Japanese must not turn the output into an error or into question marks.
        if isinstance(stream, io.TextIOWrapper) and not (stream.isatty() and "あ".encode(stream.encoding, "ignore")):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = _format_warning
    # No command does linear algebra in NumPy, whose idle threads would spin on the workers' cores.
    if sys.argv[1:2] != ["adapt"]:  # on Arm, torch has the same library
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most commands need no torch, but transformers would advise that it is missing.
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    group(prog_name="swe-tokenizer", windows_expand_args=False)
