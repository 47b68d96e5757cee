"""Emoji keys as a few passes, each writing one tag.

Both rule sets say which of two overlapping occurrences wins, and nothing more: V1 and V2 the key that is earlier in
the file, the folding rules the one that starts first or is longer. A pass of its own takes the leftmost, longest
occurrence, and an earlier pass beats a later one. Any schedule that gives each overlap its rightful winner is exact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations

from ..rules import can_overlap
from .components import AS_ANCHOR, Component, TagWriter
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
    return (key[start:end] for start, end in combinations(range(len(key) + 1), 2))


def single_keys(tags: Mapping[str, str]) -> dict[str, str]:
    """Keys of one character lose to every live key that holds them, so one character map after the passes will do."""
    return {key: tag for key, tag in tags.items() if len(key) == 1}


def emoji_passes(tags: Mapping[str, str], writer: TagWriter, *, in_order: bool) -> list[Component]:
    """Return the normalizers for the keys of several characters. They leave anchors standing."""
    longer = {key: tag for key, tag in tags.items() if len(key) > 1}
    return [
        writer.over(longest_of(keys), tag, start=any_of(key[0] for key in keys))
        for tag, keys in _schedule(longer, in_order=in_order)
    ]


def shared_emoji_passes(tags: Mapping[str, str], writer: TagWriter) -> list[Component]:
    """As `emoji_passes` under the folding rules, but with fewer passes, since each one copies the whole text.

    Most keys have the tag of their first character, as 👍🏽 has that of 👍. These share one pass, whatever their class.
    """
    shared = {key: AS_ANCHOR if tags.get(key[0]) == tag else tag for key, tag in tags.items()}
    try:
        return emoji_passes(shared, writer, in_order=False)
    except ExportError:  # Parting the keys of a class can make a circle that the whole class does not have.
        return emoji_passes(tags, writer, in_order=False)


def check_apart_from_tags(keys: Collection[str], written_tags: Iterable[str]) -> None:
    """Tags are real text in the file, so no key may match into one that an earlier pass wrote."""
    for tag in written_tags:
        if key := first_overlapping(keys, tag):
            raise ExportError(f"the emoji key {key!r} can match part of the tag {tag!a}; remove the key")


def first_overlapping(keys: Iterable[str], text: str) -> str | None:
    return next((key for key in keys if (key[0] in text or text[0] in key) and can_overlap(key, text)), None)


def _overlapped(keys: Collection[str]) -> Iterator[tuple[str, set[str]]]:
    """Yield each key, with the other keys that can overlap it and that one pass would then pass over."""
    by_prefix = defaultdict(list)
    for key in keys:
        for end in range(1, len(key)):
            by_prefix[key[:end]].append(key)
    for key in keys:
        inside = {part for part in _parts(key) if part in keys}
        yield key, inside.union(*(by_prefix.get(key[start:], ()) for start in range(1, len(key)))) - {key}


def _schedule(tags: Mapping[str, str], *, in_order: bool) -> Iterator[tuple[str, set[str]]]:
    """Yield (tag, keys) for each pass."""
    rank = {key: number for number, key in enumerate(tags)}
    same_or_later: dict[str, set[str]] = defaultdict(set)  # key -> those that it beats, even within one pass
    later: dict[str, set[str]] = defaultdict(set)  # key -> those that it must beat, and cannot within one pass
    waiting: dict[str, set[str]] = defaultdict(set)
    for left, others in _overlapped(tags):
        waiting[tags[left]].add(left)
        for right in others:
            if in_order and rank[right] < rank[left]:
                later[right].add(left)
            else:
                (same_or_later if tags[left] == tags[right] else later)[left].add(right)

    while waiting:
        remaining = set().union(*waiting.values())
        ready, held = set(remaining), set().union(*(later[key] for key in later.keys() & remaining))
        while held:
            ready -= held
            held = ready & set().union(*(same_or_later[key] for key in held))
        tag = max(sorted(waiting), key=lambda tag: (waiting[tag] <= ready, len(waiting[tag] & ready)))
        if not ready:
            left, right = min((left, right) for left in remaining for right in later[left] & remaining)
            raise ExportError(
                f"emoji keys of different classes overlap one another in a circle, {left!r} and {right!r} for example, "
                "so that no class can be replaced first; put them in one class"
            )
        yield tag, waiting[tag] & ready
        waiting[tag] -= ready
        if not waiting[tag]:
            del waiting[tag]
