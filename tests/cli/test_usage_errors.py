"""A usage error quotes its argument as text, whatever a terminal would make of it."""

import pytest
from click.testing import CliRunner

from swe_tokenizer.cli import group

TITLE = "\x1b]0;title\x07\r\u202e"


@pytest.mark.parametrize(
    "arguments",
    [[f"--{TITLE}"], [f"a{TITLE}"], ["tokenize", f"--{TITLE}"], ["convert", "-o", "out", f"extra{TITLE}"]],
    ids=["option of the program", "command", "option of a command", "extra argument"],
)
def test_control_characters_are_escaped(arguments):
    result = CliRunner().invoke(group, arguments, color=True)
    assert result.exit_code == 2
    assert r"\x1b]0;title\x07\r\u202e" in result.stderr
    assert not set(result.stderr) & set("\x1b\x07\r\u202e")


def test_the_help_keeps_its_lines():
    assert "\nCommands:\n" in CliRunner().invoke(group, []).output
