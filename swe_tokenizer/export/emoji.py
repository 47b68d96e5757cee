"""Emoji keys as a few passes, each writing one tag.

Both rule sets say which of two overlapping occurrences wins, and nothing more: V1 and V2 the key that is earlier in
the file, the bundled rules the one that starts first or is longer. A pass of its own takes the leftmost, longest
occurrence, and an earlier pass beats a later one. Any schedule that gives each overlap its rightful winner is exact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..rules import can_overlap
from .components import Component, TagWriter
from .errors import ExportError
from .patterns import any_of, longest_of


def live_keys(tags: Mapping[str, str], absent: str) -> dict[str, str]:
    """Drop the V1 or V2 keys that never match: those that hold an `absent` character or an earlier key."""
    live: dict[str, str] = {}
    for key, tag in tags.items():
        if not any(char in absent for char in key) and not any(part in live for part in _parts(key)):
            live[key] = tag
    return live


def _parts(key: str) -> Iterator[str]:
    return (key[start:end] for start in range(len(key)) for end in range(start + 1, len(key) + 1))


def single_keys(tags: Mapping[str, str]) -> dict[str, str]:
    """Keys of one character lose to every live key that holds them, so one character map after the passes will do."""
    return {key: tag for key, tag in tags.items() if len(key) == 1}


def emoji_passes(tags: Mapping[str, str], writer: TagWriter, *, in_order: bool) -> list[Component]:
    """Return the normalizers for the keys of several characters. They leave anchors standing."""
    longer = {key: tag for key, tag in tags.items() if len(key) > 1}
    return [
        writer.over(longest_of(keys), tag, start=any_of(key[0] for key in keys))
        for tag, keys in _schedule(longer, in_order)
    ]


def check_apart_from_tags(keys: Collection[str], written_tags: Iterable[str]) -> None:
    """Tags are real text in the file, so no key may match into one that an earlier pass wrote."""
    for tag in written_tags:
        if key := first_overlapping(keys, tag):
            raise ExportError(f"the emoji key {key!r} can match part of the tag {tag!a}; remove the key")


def first_overlapping(keys: Iterable[str], text: str) -> str | None:
    return next((key for key in keys if (key[0] in text or text[0] in key) and can_overlap(key, text)), None)


def _leftward_winners(keys: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each pair of keys that can overlap, first the one that a single pass would take."""
    by_prefix = defaultdict(list)
    for key in keys:
        for end in range(1, len(key)):
            by_prefix[key[:end]].append(key)
    for key in keys:
        inside = [part for part in _parts(key) if part in keys]
        after = [other for start in range(1, len(key)) for other in by_prefix.get(key[start:], ())]
        yield from ((key, other) for other in inside + after if other != key)


def _schedule(tags: Mapping[str, str], in_order: bool) -> Iterator[tuple[str, set[str]]]:
    """Yield (tag, keys) for each pass."""
    rank = {key: number for number, key in enumerate(tags)}
    not_before: dict[str, set[str]] = {key: set() for key in tags}  # key -> those that must not go before it
    only_after: dict[str, set[str]] = {key: set() for key in tags}  # key -> those that must go after it
    for left, right in _leftward_winners(tags):
        if in_order and rank[right] < rank[left]:
            only_after[right].add(left)
        else:
            not_before[left].add(right)

    waiting = set(tags)
    while waiting:
        delayed = {later for key in waiting for later in only_after[key]}
        options = []
        for tag in sorted({tags[key] for key in waiting}):
            own = {key for key in waiting if tags[key] == tag}
            ready, held = own - delayed, (waiting - own) | (own & delayed)
            while held:
                held = ready & {later for key in held for later in not_before[key]}
                ready -= held
            options.append((ready == own, len(ready), tag, ready))
        _, _, tag, ready = max(options, key=lambda option: option[:2])
        if not ready:
            left, right = min((a, b) for a in waiting for b in not_before[a] & waiting if tags[a] != tags[b])
            raise ExportError(
                f"emoji keys of different classes overlap one another in a circle, {left!r} and {right!r} for example, "
                "so that no class can be replaced first; put them in one class"
            )
        yield tag, ready
        waiting -= ready
