"""Sort emojibase-data's emoji, and the faces of kaomoji.txt, into the twelve classes."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

DECODED = ["😀", "🤕", "⚽", "🐯", "🇯🇵", "🍙", "🥁", "🤚", "❤", "🟥", "🌏", "(^_^)"]
HAPPY, UNHAPPY, HEART, FLAG, KAOMOJI = 1, 2, 9, 5, 12

GROUPS = {
    "smileys-emotion": HAPPY,
    "activities": 3,
    "animals-nature": 4,
    "flags": FLAG,
    "food-drink": 6,
    "objects": 7,
    "people-body": 8,
    "component": 8,
    "symbols": 10,
    "travel-places": 11,
}
SUBGROUPS = {
    "face-neutral-skeptical": UNHAPPY,
    "face-sleepy": UNHAPPY,
    "face-unwell": UNHAPPY,
    "face-concerned": UNHAPPY,
    "face-negative": UNHAPPY,
    "heart": HEART,
    "emotion": HEART,
}
# Where the subgroup would turn the mood into its opposite.
EXCEPTIONS = dict.fromkeys("🙀😿😾💢💩👹👺🥲", UNHAPPY) | dict.fromkeys("😌🤤😏🥹", HAPPY)

# Ordinary typography when bare, and emoji only before U+FE0F.
TEXT_SYMBOLS = "©®™♀♂♠♥♦♣↔↕↖↗↘↙▶◀▪▫‼⁉〽〰"
FOLDED_WHEN_BARE = "Ⓜ"

AS_TEXT, AS_EMOJI = "\ufe0e", "\ufe0f"
SKIN_TONES = "🏻🏼🏽🏾🏿"
WIDEN = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


def emoji_spellings(qualified: str) -> Iterator[str]:
    """One emoji with and without each U+FE0F, and with the needless selectors that phones add."""
    choices = [(AS_EMOJI, "") if character == AS_EMOJI else (character,) for character in qualified]
    bare = qualified.replace(AS_EMOJI, "")
    if len(bare) == 1:
        yield bare + AS_EMOJI
        if bare not in TEXT_SYMBOLS + FOLDED_WHEN_BARE:
            yield bare
            if qualified != bare or ord(bare) < 0x10000:
                yield bare + AS_TEXT
        return
    yield from map("".join, itertools.product(*choices))
    if len(bare) == 2 and bare[1] in SKIN_TONES:
        yield bare + AS_EMOJI
        if ord(bare[0]) < 0x10000:
            yield bare[0] + AS_EMOJI + bare[1]


def kaomoji_spellings(face: str) -> list[str]:
    """A face as listed, then with more and more of it in full width, as input methods write it."""
    marks = [{ord(mark): WIDEN[ord(mark)] for mark in some} for some in ("`", "`;", "()", "()`;")]
    spellings = [face, *(face.translate(table) for table in marks), face.translate(WIDEN)]
    if face.startswith("\\") and face.endswith("/"):
        spellings.append(f"＼{face[1:-1]}／")
    return spellings


def build(package: Path) -> dict[str, dict[str, str]]:
    """The content of emoji.json, from the folder of the npm package emojibase-data."""
    names = json.loads((package / "meta/groups.json").read_bytes())
    classes: dict[str, int] = {}
    for entry in json.loads((package / "en/data.json").read_bytes()):
        if "group" in entry:
            group = GROUPS[names["groups"][str(entry["group"])]]
            number = SUBGROUPS.get(names["subgroups"][str(entry["subgroup"])], group)
            number = EXCEPTIONS.get(entry["emoji"], number)
        else:  # the letters that flags are made of
            number = FLAG
        for form in [entry, *entry.get("skins", [])]:
            classes.update(dict.fromkeys(emoji_spellings(form["emoji"]), number))
    for face in Path(__file__).with_name("kaomoji.txt").read_text("utf-8").splitlines():
        classes.update(dict.fromkeys(kaomoji_spellings(face), KAOMOJI))
    return {
        "emoji": {key: f"<|emoji{classes[key]}|>" for key in sorted(classes)},
        "emoji_inv": {f"<|emoji{number}|>": text for number, text in enumerate(DECODED, 1)},
    }
