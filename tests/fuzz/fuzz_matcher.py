"""Fuzz the C matcher, tables and text alike, against its Python twin. docs/developing.md has the command."""

import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["swe_tokenizer.matcher"]):
    from support import TINY_EMOJI, tiny_rows
    from swe_tokenizer.emoji import EmojiTable
    from swe_tokenizer.matcher._native import NativeMatcher
    from swe_tokenizer.matcher.building import build_tables
    from swe_tokenizer.matcher.python import PythonMatcher
    from swe_tokenizer.vocabulary import Vocabulary

PARTS = [*"あかカｶﾞﾟ\u3099應慶𠮷\ufe00\U000e0100🇬🇧🇯🇵😀(^_)m<>[]|a1 \t—─¡\U0010ffff", "<SP>", "[MASK]", "<|endoftext|>"]
IN_TEXT_ONLY = [*"\r\n\0", "\ud800", "\udfff"]


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except ValueError:
        return "refused"


def one_input(raw):
    data = atheris.FuzzedDataProvider(raw)

    def string(parts, most):
        return "".join(data.PickValueInList(parts) for _ in range(data.ConsumeIntInRange(1, most)))

    rows = tiny_rows(data.PickValueInList(["v1", "v2", "bundled"]))
    for _ in range(data.ConsumeIntInRange(0, 8)):
        rows.insert(data.ConsumeIntInRange(0, len(rows)), string([*PARTS, ","], 4))
    keys = {string(PARTS, 5): "<|emoji1|>" for _ in range(data.ConsumeIntInRange(0, 4))}
    try:
        tables = build_tables(Vocabulary(rows), EmojiTable(TINY_EMOJI | {"emoji": keys | TINY_EMOJI["emoji"]}))
    except ValueError:
        return
    native, python = NativeMatcher(tables), PythonMatcher(tables)
    options = data.ConsumeBool(), data.ConsumeBool(), data.PickValueInList([0.0, 0.5]), data.ConsumeUInt(8)
    text = string(PARTS + IN_TEXT_ONLY, 40) * data.ConsumeIntInRange(1, 12) + data.ConsumeUnicode(8)
    for call in ("encode", "encode_int32", "encode_spans"):
        assert outcome(getattr(native, call), text, *options) == outcome(getattr(python, call), text, *options)
    assert outcome(native.rewrite, text, True) == outcome(python.rewrite, text, True)
    batch = [text, "", text[::-1]], *options[:3], [options[3]] * 3
    assert outcome(native.encode_batch_int32, *batch) == outcome(python.encode_batch_int32, *batch)
    ids = data.ConsumeIntListInRange(data.ConsumeIntInRange(0, 20), -1, len(rows))
    assert outcome(native.decode, ids) == outcome(python.decode, ids)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
