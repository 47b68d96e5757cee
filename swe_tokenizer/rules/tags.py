"""The names of the entries that are no ordinary text: tags, bytes and control tokens."""

import re

WHITESPACE_TAGS = ("<SP>", "<BR>", "<TAB>")
CLEANING_TAGS = ("<URL>", "<EMAIL>", "<TEL>", "<DATE>", "<PRICE>", "<BLOCK>")
SYMBOL_TAGS = ("<KIGOU>", "<U2000U2BFF>")
TEXT_TAGS = WHITESPACE_TAGS + CLEANING_TAGS + SYMBOL_TAGS
TAG_TEXTS = {
    "<SP>": " ",
    "<BR>": "\n",
    "<TAB>": "\t",
    "<BLOCK>": "\u2580",
    "<KIGOU>": "\u01c0",
    "<U2000U2BFF>": "\u2016",
}
WHITESPACE_REWRITES = {" ": "<SP>", "\n": "<BR>", "\r": "<BR>", "\t": "<TAB>"}
SYMBOL_FALLBACKS = (
    (0xA1, 0xBF, "<KIGOU>"),
    (0x1C0, 0x1C3, "<KIGOU>"),
    (0x2B9, 0x362, "<KIGOU>"),
    (0x2000, 0x2BFF, "<U2000U2BFF>"),
)

BYTE_TAGS = tuple(f"<|byte{value}|>" for value in range(256))
BYTE_TOKENS = tuple(f"<0x{value:02X}>" for value in range(256))  # the names that tokenizer.json's byte fallback needs
EMOJI_TAG = re.compile(r"<\|emoji([1-9][0-9]{0,2})\|>")
START_TOKEN, END_TOKEN = "<|startoftext|>", "<|endoftext|>"
CONTROL_TOKEN = re.compile(
    r"<\|(?!(?:byte|emoji)[0-9]+\|>)[A-Za-z][A-Za-z0-9_:]*\|>|\[[A-Z][A-Z0-9_]+\]|<(?:/?s|unk|pad|mask|cls|sep|bos|eos)>"
)


def control_entries(rules_entry: str) -> list[str]:
    """The control tokens with which each vocabulary of ours begins. `rules_entry` names its rule set."""
    reserved = [f"<|reserved{number}|>" for number in range(1, 9)]
    return ["[PAD]", START_TOKEN, END_TOKEN, "[CLS]", "[SEP]", "[MASK]", rules_entry, *reserved]


def is_tag(spelling: str) -> bool:
    return len(spelling) > 2 and spelling[0] == "<"


def runs_into(left: str, right: str) -> bool:
    """Whether `left`, starting earlier in a text, can cover the start of `right`: "a<" runs into "<SP>"."""
    return any(right.startswith(left[at:]) or left.startswith(right, at) for at in range(1, len(left)))


def can_overlap(one: str, other: str) -> bool:
    """Whether some text holds the two strings with a character in common."""
    return one.startswith(other) or other.startswith(one) or runs_into(one, other) or runs_into(other, one)
