"""Options and printing that several commands share."""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import click

from ..vocabulary import catalog

Function = TypeVar("Function", bound=Callable[..., Any])

# Controls, line separators, direction overrides and lone surrogates: all that could steer or break a terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")


def _python_escape(char: str) -> str:
    return char.encode("unicode_escape").decode()


def printable(text: str, escape: Callable[[str], str] = _python_escape) -> str:
    """Return `text` with each character that a terminal would act on written as an escape."""
    # Under an ASCII locale, Python hands over a Japanese name as escaped bytes.
    text = _ESCAPED_BYTES.sub(
        lambda match: match[0].encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape"), text
    )
    return _UNPRINTABLE.sub(lambda match: escape(match[0]), text)


def vocab_options(function: Function) -> Function:
    """Add --vocab and --emoji, which `saved.load_source` takes."""
    function = click.option(
        "--emoji", metavar="FILE", help="The emoji file of a vocabulary file.  [default: emoji.json beside it]"
    )(function)
    return click.option(
        "--vocab",
        metavar="NAME|PATH",
        default=catalog.DEFAULT,
        show_default=True,
        help=f"A bundled vocabulary ({', '.join(catalog.BUNDLED)}), a published one such as ja-swe32kfix, "
        "a vocabulary file or a saved folder.",
    )(function)


style_option = click.option(
    "--style",
    type=click.Choice(["gpt2", "bert"]),
    help="gpt2 adds nothing to a text; bert writes [CLS] A [SEP] B [SEP].  [default: a saved folder's, else gpt2]",
)
token_strings_option = click.option(
    "--token-strings",
    type=click.Choice(["tags", "text"]),
    help='text names each token by what it decodes to (" ", not <SP>), as grammar engines need. The ids are the '
    "same.  [default: a saved folder's choice, else text in the gpt2 style and tags in the bert style]",
)


def fold_options(command: Function) -> Function:
    """Add --fold-width and --fold-variants. The command gets those that were given, as the mapping `folds`."""
    helps = {
        "fold_width": "Apply NFKC, so that ＡＢＣ is ABC.",
        "fold_variants": "Give variant kanji their standard forms, so that 慶應 is 慶応.",
    }

    @functools.wraps(command)
    def with_folds(**options: Any) -> Any:
        given = {name: options.pop(name) for name in helps}
        return command(folds={name: value for name, value in given.items() if value is not None}, **options)

    for name, text in reversed(helps.items()):
        flag = name.replace("_", "-")
        click.option(f"--{flag}/--no-{flag}", default=None, help=f"{text}  [default: as in a saved folder, else no]")(
            with_folds
        )
    return cast(Function, with_folds)


clean_option = click.option(
    "--clean/--no-clean",
    default=None,
    help="Replace URLs, dates, prices and the like by tags.  [default: as in a saved folder, else no]",
)
