"""The bundled vocabularies give what they gave when released. Never regenerate these fixtures.

Those of the folding rules were recorded with the first release, commit 7765eb3.
The texts reach every rule. Those for cleaning were drawn from its patterns, and kept where removing an alternative or
a character from a pattern, or moving a bound, changed their result.
"""

import hashlib
import json
import lzma
from pathlib import Path

import pytest
import reference

from swe_tokenizer import SWEEncoder

FIXTURES = Path(__file__).parent / "fixtures" / "bundled-1"
TEXTS = json.loads((FIXTURES / "texts.json").read_bytes())
DIGESTS = json.loads((FIXTURES / "digests.json").read_bytes())
LOSSLESS_DIGESTS = json.loads((FIXTURES.with_name("lossless-1") / "digests.json").read_bytes())


def recorded(name):
    """For each set of options, the ids, offsets and decoding of every text."""
    return json.loads(lzma.decompress((FIXTURES / f"{name}.json.xz").read_bytes()))


@pytest.mark.parametrize("name", DIGESTS)
def test_ids_offsets_and_decodings(backend, name):
    encoder = SWEEncoder.bundled(name)
    for run in recorded(name):
        for text, expected in zip(TEXTS, run["results"], strict=True):
            ids, offsets = encoder.encode_with_offsets(text, **run["options"])
            assert ids == encoder.encode(text, **run["options"]) == expected["ids"], text
            assert [list(span) for span in offsets] == expected["offsets"], text
            assert encoder.decode(ids) == expected["decoded"], text


@pytest.mark.parametrize("name", DIGESTS)
def test_every_spelling_emoji_key_and_symbol(name):
    encoder = SWEEncoder.bundled(name)
    text = "".join([*encoder.vocabulary.ids, *encoder.emoji.tags, *map(chr, range(0x3400))])
    for run, expected in zip(recorded(name), DIGESTS[name], strict=True):
        ids, offsets = encoder.encode_with_offsets(text, **run["options"])
        assert hashlib.sha256(json.dumps([ids, offsets, encoder.decode(ids)]).encode()).hexdigest() == expected


@pytest.mark.parametrize("name", LOSSLESS_DIGESTS)
def test_lossless_ids_and_offsets(backend, name):
    encoder = SWEEncoder.bundled(name)
    text = "".join([*TEXTS, *encoder.vocabulary.ids])
    for run in LOSSLESS_DIGESTS[name]:
        result = encoder.encode_with_offsets(text, **run["options"])
        assert hashlib.sha256(json.dumps(result).encode()).hexdigest() == run["sha256"]


def test_the_rules_as_written_give_the_recorded_ids():
    encoder = SWEEncoder.bundled("swe-8k")
    written = reference.FoldingRules(encoder.vocabulary.entries, encoder.emoji.tags)
    for run in recorded("swe-8k")[:2]:
        for text, expected in zip(TEXTS, run["results"], strict=True):
            assert written.encode(text, cleaning=run["options"].get("clean", False)) == expected["ids"], text
