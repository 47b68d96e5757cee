"""Expanding `~`, `%NAME%` and patterns such as `*.txt` in paths, which the shells of Windows leave to each program.

click would do it to every argument, and so change a text such as `*` or `~です` before it is tokenized.
"""

import copy
import glob
import os
import re
from pathlib import Path
from typing import Any

import click

# A parameter is a path if --help calls it one of these.
_PATH_WORDS = re.compile(r"\b(?:CORPUS|DIR|FILE|FOLDER|HOST|INPUT|MODEL|PATH)\b")


def with_paths_expanded(command: click.Command) -> click.Command:
    """Return a copy of the command that expands its paths before it runs."""

    def run(**values: Any) -> Any:
        context = click.get_current_context()
        for parameter in command.params:
            if parameter.name in values and _PATH_WORDS.search(parameter.make_metavar(context)):
                values[parameter.name] = _expand(values[parameter.name])
        assert command.callback is not None
        return command.callback(**values)

    expanding = copy.copy(command)
    expanding.callback = run
    return expanding


def _expand(value: Any) -> Any:
    """Only a parameter that takes several paths takes a pattern. So one for the output never lands on another file."""
    if isinstance(value, tuple):
        return tuple(match for path in value for match in _matches(_expand(path)))
    if isinstance(value, dict):  # as --weight gives
        return {os.path.normpath(_expand(path)): setting for path, setting in value.items()}
    if isinstance(value, Path):
        return Path(_expand(str(value)))
    if isinstance(value, str):
        return os.path.expandvars(os.path.expanduser(value))
    return value


def _matches(pattern: str) -> list[str]:
    is_list_of_ids = pattern.startswith("[") and pattern.endswith("]")
    if is_list_of_ids or os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]
