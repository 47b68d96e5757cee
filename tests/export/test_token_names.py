"""The strings that name the ids under each value of token_strings."""

import pytest
from generators import TRAPS, cleaning_texts, mixed_texts
from runtimes import INSTALLED, JAVASCRIPT, VERSION_1, Case, assert_exact, load

from support import TINY_EMOJI, make_encoder, published_encoder, tiny_rows
from swe_tokenizer import SWEEncoder
from swe_tokenizer.vocabulary.names import misleads_engines, token_names


def names_of(encoder, token_strings="text"):
    return token_names(encoder.vocabulary, encoder.emoji, token_strings)


def test_the_default_is_as_released():
    encoder = SWEEncoder.bundled("swe-8k")
    assert token_names(encoder.vocabulary, encoder.emoji).tokens == encoder.vocabulary.tokens
    assert load(encoder).encode("a \n😁").tokens == ["a", "<SP>", "<BR>", "<|emoji1|>"]


def test_every_id_of_a_bundled_vocabulary_is_named_by_its_text():
    encoder = SWEEncoder.bundled("swe-8k")
    names = names_of(encoder)
    wanted = [encoder.decode([id_]) for id_ in range(len(encoder))]
    for value, id_ in encoder.vocabulary.byte_ids.items():
        wanted[id_] = f"<0x{value:02X}>"
    assert names.tokens == wanted
    assert list(names.ids.values()) == list(range(len(encoder)))


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        *(("swe-8k", each) for each in (INSTALLED, VERSION_1, JAVASCRIPT)),
        ("ja-swe8k", INSTALLED),
        ("ja-swe8k", VERSION_1),
    ],
)
def test_the_ids_and_their_text_stay_the_same(name, runtime):
    encoder = published_encoder(name) if name.startswith("ja-") else SWEEncoder.bundled(name)
    texts = [
        *mixed_texts(0, [*TRAPS, "ヶ", "〇", "ウ゜", "ヴ", *encoder.emoji.texts.values()], 200),
        *cleaning_texts(0, 30),
    ]
    assert_exact(runtime, [Case(encoder, True, texts, "text")], every_id=True)


def test_a_tag_keeps_its_name_where_its_text_is_taken_or_would_steal_a_character():
    texts = TINY_EMOJI["emoji_inv"] | {"<|emoji1|>": "あ", "<|emoji2|>": "鮪"}
    encoder = make_encoder(["‖", *tiny_rows("bundled")], TINY_EMOJI | {"emoji_inv": texts})
    assert {"<|emoji1|>", "<|emoji2|>", "<U2000U2BFF>", "(^_^)", " "} <= names_of(encoder).ids.keys()
    assert_exact(INSTALLED, [Case(encoder, False, ["あ鮪‖⊕😀🇯🇵"], "text")], every_id=True)


def test_who_is_misled():
    tagged = make_encoder(tiny_rows("v2")).vocabulary
    lossless = make_encoder(tiny_rows("lossless"), {"emoji": {}, "emoji_inv": {}}).vocabulary
    assert misleads_engines(tagged, "tags")
    assert not misleads_engines(tagged, "text")
    assert not misleads_engines(lossless, "tags")


@pytest.mark.parametrize("value", ["Text", None, True, ["text"]])
def test_another_value_is_refused(value):
    with pytest.raises(ValueError, match="token_strings must be 'tags' or 'text'"):
        names_of(make_encoder(tiny_rows("v2")), value)
