"""The `swe-tokenizer` command. Each subcommand is the `command` of a module here, imported only when it is needed."""

import gc
import io
import os
import sys
import warnings
from importlib import import_module

import click

from .. import __version__
from ..basics.full_disk import name_standard_output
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
        return with_paths_expanded(command) if _ON_WINDOWS else command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has what it wanted. Python would complain again when it flushes at exit.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(141)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)
        except (ValueError, OSError, ImportError) as error:
            raise click.ClickException(_describe(error)) from error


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
    name_standard_output()
    warnings.formatwarning = _format_warning
    # No command does linear algebra, and NumPy's idle threads would spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # No command needs torch, but transformers would advise that it is missing.
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    try:
        group(prog_name="swe-tokenizer", windows_expand_args=False)
    finally:
        gc.freeze()  # or the interpreter would search the whole vocabulary for cycles on its way out
