"""Seeded random vocabularies and texts, drawn from few characters so that everything collides."""

import random

from support import make_encoder
from swe_tokenizer import SWEEncoder, rules
from swe_tokenizer.rules import lossless
from swe_tokenizer.vocabulary import Vocabulary

_KANA = "あいかがはばぱカガハパヴウー"
_KANJI = "慶応𢙎應葛々"
_ODD = "ab1é©§…─ｶﾊ゛ﾞ\u3099\u0301\u0363\U000e0100]\\^-&|$.>"
_EMOJI = "😀👨👩\u200d\ufe0f🇦🇧🇨(^_)"
_TAGS = ("<|emoji1|>", "<|emoji2|>", "<|emoji3|>")
CONTROLS = ("<|endoftext|>", "[MASK]")

# What the file uses as marks, what joins graphemes, and what only looks like a tag.
TRAPS = (
    *"\0\x01 \t\r\n\u3000\u2014\u2212\u2060\u2061\u2062\u2063\u2064\u2065\u2028\u200c\u0300\u0301\u0302\u0303\u0304",
    *"\u0363\u0364\u0591\u0600\u0d4e\U000110bd\u20e3\ufe00\ufe0f\U000e0100\u3099\u309aﾞﾟ゛゜①ｶﾊか葛é©®¥─▀<>[|𩸽각",
    *("\r\n", "<SP>", "<BR>", "<BLOCK>", "<PRICE>", "<KIGOU>", "<0x41>", "<0xFF>", "<|emoji1|>", "<|unused1|>"),
    *(
        "<|byte65|>",
        "<|byte200|>",
        "<|byte255|>",
        "<|",
        "|>",
        "＜｜endoftext｜＞",
        *("SP", "A", "AI", "2000", "ji1", "😀", "(^_^)", "▀", "ǀ", "‖"),
        "＜ＳＰ＞",
        "［ＭＡＳＫ］",
        *CONTROLS,
    ),
)
PRICE_PARTS = (*"0001125１٣,,,千万億円円x", "000", ",000", ",100", "ドル", "ユーロ", "(税込)", "+tax", "<PRICE>")
DATE_PARTS = (*"0112239２/-年月日:x㈰", "2020/", "2012/", "1999年", "1２12-", "12", "10", "(日)", "令和", "元")
ADDRESS_PARTS = (*"ab09@@..-_+()/ あ─▀", "http://", "ftp://", ".com", "03-", "1234", "090", "<BLOCK>", "＠", "０", "¥")


def mixed_texts(seed, parts, count, longest=12):
    draw = random.Random(seed)
    return ["".join(draw.choices(parts, k=draw.randint(1, longest))) for _ in range(count)]


def cleaning_texts(seed, count):
    kinds = (PRICE_PARTS, DATE_PARTS, ADDRESS_PARTS, PRICE_PARTS + DATE_PARTS + ADDRESS_PARTS + TRAPS)
    return [text for parts in kinds for text in mixed_texts(seed, parts, count, longest=16)]


def random_case(seed, rule_set):
    """Return an encoder under the rules that `tiny_rows` names so, and texts made of its own strings and of traps."""
    draw = random.Random(f"{rule_set} {seed}")
    alphabet = draw.sample(_KANA + _KANJI, 7) + draw.sample(_ODD, 5)

    def word(chars, longest):
        return "".join(draw.choices(chars, k=draw.randint(1, longest)))

    keys = {word(draw.sample(_EMOJI, 3), 4): draw.choice(_TAGS) for _ in range(draw.randint(0, 12))}
    is_ours = rule_set in ("bundled", "extended")
    if is_ours:
        rows = _folding_rows(draw, alphabet, word, longest=4 if rule_set == "bundled" else 9)
        rows += [rules.EXTENDED_ENTRY] if rule_set == "extended" else []
        keys |= {"(ｶﾞ _)": _TAGS[2]}
    else:
        keys |= {word(["(", "^", " ", "あ", "ー"], 3): _TAGS[0]}
        spellings = 1 if rule_set == "v1" else 4
        rows = [",".join(word(alphabet, 4) for _ in range(draw.randint(1, spellings))) for _ in range(60)]
        rows += draw.sample([*alphabet, "<", "<|", "<a>", "<a>b", "[M", "あ い"], 10)
        rows += [tag for tag in rules.TEXT_TAGS if rule_set == "v2" or tag not in rules.SYMBOL_TAGS]
        rows += rules.BYTE_TAGS[: draw.choice((255, 256))]
    rows += [*_TAGS, *CONTROLS]
    draw.shuffle(rows)
    if not is_ours:
        rows.insert(0, rows[-1].split(",")[0])  # an id that is never produced, to carry the name <0xFF>
    encoder = make_encoder(rows, {"emoji": keys, "emoji_inv": dict(zip(_TAGS, ("😀", "🇦🇧", "(^_^)"), strict=True))})
    own = [spelling for spelling in encoder.vocabulary.ids if "byte" not in spelling]
    kinds = (alphabet, own, [*keys, *_EMOJI], [*alphabet, *keys, *TRAPS])
    return encoder, [text for parts in kinds for text in mixed_texts(seed, parts, 40)]


def random_lossless_case(seed):
    """Return a lossless encoder whose pieces hold spaces, brackets and what a pattern must escape, and texts for it."""
    draw = random.Random(f"lossless {seed}")
    alphabet = [" ", *draw.sample(_KANA + _KANJI + "😀", 3), *draw.sample(_ODD + "<[|\n\r\t,\0\u2028/{}(?*+", 6)]
    pieces = ["".join(draw.choices(alphabet, k=draw.randint(1, 16))) for _ in range(30)]
    pieces += [" ", "\ufeff", *draw.sample(["<0xE", " <0x", "<|end", "a[M", "__proto__", "constructor"], 2)]
    closed = sorted({piece[:end] for piece in pieces for end in range(1, len(piece) + 1)})
    draw.shuffle(closed)
    encoder = SWEEncoder(Vocabulary([*lossless.FIXED_ENTRIES, *map(lossless.escape, closed)]))
    signs = ("▁", " ", "▁ ", "<0xE2>", " <0xE2> <0x96> <0x81>", "\ufeff", "\ufffd")
    kinds = (alphabet, closed, [*pieces, *signs], [*alphabet, *signs, *TRAPS])
    return encoder, ["", *(text for parts in kinds for text in mixed_texts(seed, parts, 40))]


def _folding_rows(draw, alphabet, word, longest):
    foldable = [char for char in alphabet if not char.isascii()]
    variants = draw.sample(foldable, 3)
    standard = [char for char in alphabet if char not in variants]
    singles = {char: [char] for char in standard if char in "©§…─\u0301" or draw.random() < 0.8}
    for variant in variants:
        target = draw.choice([char for char in foldable if char not in variants])
        singles.setdefault(target, [target]).append(variant)
    compounds = {compound for _ in range(40) if len(compound := word(standard, longest)) > 1}
    return [*map(",".join, singles.values()), *sorted(compounds), *rules.TEXT_TAGS, *rules.BYTE_TAGS, rules.RULES_ENTRY]
