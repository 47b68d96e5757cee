"""The control tokens that a user names for a vocabulary, and the entries that they get."""

from collections.abc import Iterable, Sequence

from .. import rules
from ..basics.checks import check_text


def checked_names(names: Iterable[str]) -> list[str]:
    """The names in their order, each once. An entry is a control token only by its form, so any other is refused."""
    if isinstance(names, str | bytes):
        raise TypeError(f"control_tokens must be a list of names, not the one {type(names).__name__} {names!r:.60}")
    listed = list(names)
    for name in listed:
        check_text(name, "a control token")
        if not rules.CONTROL_TOKEN.fullmatch(name):
            raise ValueError(
                f"{name!r:.80} cannot be a control token. Write it as <|name|> or [NAME], with ASCII letters, digits "
                "and _ after a first letter; or add it to the tokenizer later, with add_special_tokens"
            )
        if name.startswith("<|swe:") or len(name) > rules.MAX_SPELLING:
            raise ValueError(
                f"{name!r:.80} cannot be a control token: a name has at most {rules.MAX_SPELLING} characters, and "
                "those that start with <|swe: are kept for rule sets; choose another"
            )
    return list(dict.fromkeys(listed))


def appended(entries: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """`entries`, and after them the names that they lack."""
    return (*entries, *(name for name in names if name not in entries))


def in_reserved_entries(entries: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """`entries`, with the names that they lack in place of the reserved control tokens. The rest are appended."""
    waiting = iter([name for name in names if name not in entries])
    filled = [
        next(waiting, entry) if entry.startswith("<|reserved") and entry not in names else entry for entry in entries
    ]
    return (*filled, *waiting)
