"""What a graft promises, on two small hosts and five real ones."""

import importlib
import re

import pytest
from graft_hosts import REAL, SMALL, grafted, ids_of
from heldout import all_heldout_texts
from hypothesis import given, settings
from hypothesis import strategies as st

from support import shared_path
from swe_tokenizer.graft.record import graft_record

BLOCKS = "\u3000-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff00-\uffbf\U00020000-\U0003ffff"
JAPANESE = re.compile(f"[{BLOCKS}]")
CHAT = [{"role": "user", "content": "Hello, 12 cats"}, {"role": "assistant", "content": "Hi"}]

# Most of these share their first byte with Japanese characters, or their later ones.
_RANGES = [(0, 0x7F), (0x80, 0x2FFF), (0x3100, 0x33FF), (0x4DC0, 0x4DFF), (0xA000, 0xD7FF), (0xFB00, 0xFEFF)]
_RANGES += [(0xFFC0, 0x1FFFF)]
OTHER_CHARACTERS = st.one_of(
    *(st.characters(min_codepoint=first, max_codepoint=last) for first, last in _RANGES),
    st.characters(codec="utf-8").filter(lambda char: not JAPANESE.match(char)),
)
ALL = pytest.mark.parametrize("name", SMALL + REAL)


def texts(host, characters):
    """Strings of characters, of the host's own tokens, and of its special ones."""
    tokens = st.integers(0, len(host) - 1).map(lambda id_: host.decode([id_]))
    parts = st.one_of(characters, tokens, st.sampled_from([*host.all_special_tokens, " ", "\n", "…", "―"]))
    return st.lists(parts, max_size=25)


@ALL
def test_the_host_keeps_its_ids_class_special_tokens_and_template(name):
    host, tokenizer, *_ = grafted(name)
    assert type(tokenizer) is type(host)
    assert host.get_vocab().items() < tokenizer.get_vocab().items()
    assert sorted(tokenizer.get_vocab().values()) == list(range(len(tokenizer)))
    assert graft_record(tokenizer)[1:] == (len(host), len(tokenizer) - len(host))
    assert graft_record(host) is None
    assert tokenizer.added_tokens_decoder == host.added_tokens_decoder
    assert tokenizer.special_tokens_map == host.special_tokens_map
    assert tokenizer("one", "two") == host("one", "two")
    assert tokenizer.chat_template == host.chat_template
    if host.chat_template:
        assert tokenizer.apply_chat_template(CHAT) == host.apply_chat_template(CHAT)


@ALL
def test_text_without_japanese_gets_the_same_ids(name):
    host, tokenizer, *_ = grafted(name)

    @given(texts(host, OTHER_CHARACTERS))
    @settings(max_examples=100)
    def check(parts):
        text = JAPANESE.sub("", "".join(parts))
        assert tokenizer.encode(text) == host.encode(text)

    check()


@ALL
def test_any_text_decodes_as_with_the_host(name):
    host, tokenizer, *_ = grafted(name)
    new_tokens = st.integers(len(host), len(tokenizer) - 1).map(lambda id_: tokenizer.decode([id_]))

    @given(texts(host, st.one_of(OTHER_CHARACTERS, new_tokens, st.from_regex(JAPANESE, fullmatch=True))))
    @settings(max_examples=60)
    def check(parts):
        text = "".join(parts)
        assert tokenizer.decode(tokenizer.encode(text)) == host.decode(host.encode(text))

    check()


@ALL
def test_every_new_token_can_be_reached(name):
    """A token that is only the first bytes of a character is either given for one, or a step on the way to one."""
    host, tokenizer, *_ = grafted(name)
    backend, new_ids = tokenizer.backend_tokenizer, range(len(host), len(tokenizer))
    whole = {id_: text for id_ in new_ids if "\ufffd" not in (text := backend.decode([id_]))}
    assert [text for id_, text in whole.items() if backend.encode("\n" + text).ids[-1] != id_] == []
    starts = {backend.id_to_token(id_) for id_ in new_ids if id_ not in whole}
    characters = [token for token, id_ in backend.get_vocab().items() if token[:2] in starts or token[:3] in starts]
    assert starts <= {token[:end] for token in characters for end in (2, 3) if end < len(token)}


@pytest.mark.parametrize("name", SMALL)
def test_japanese_is_cut_into_the_vocabularys_pieces(name):
    host, tokenizer, *_ = grafted(name)
    text = "\n今日は天気です。プロトタイプ"
    pieces = [tokenizer.decode([id_]) for id_ in ids_of(tokenizer, text)]
    assert pieces[-6:] == ["今日", "は", "天気", "です", "。", "プロトタイプ"]
    assert ids_of(tokenizer, "中文") == ids_of(host, "中文")


def test_a_token_that_crosses_words_keeps_its_id_but_is_no_longer_given():
    host, tokenizer, *_ = grafted("byte-level")
    [crossing] = ids_of(host, "は天")
    assert tokenizer.decode([crossing]) == "は天"
    assert len(ids_of(tokenizer, "は天")) == 2


@pytest.mark.parametrize("name", REAL)
def test_held_out_text_and_entities(name):
    host, tokenizer, *_ = grafted(name)
    benchmark, data = importlib.import_module("graft"), shared_path("corpus/heldout").parent.parent
    per_token, on_boundaries, _ = benchmark.measure(tokenizer, *benchmark.read_data(data))
    keeps_chinese = name in ("Llama 3", "Qwen2")
    assert per_token >= (1.55 if keeps_chinese else 1.69)
    assert on_boundaries >= (0.9 if keeps_chinese else 0.984)
    others = [text for text in all_heldout_texts() if not JAPANESE.search(text)][::10]
    assert len(others) > 10
    assert [ids_of(tokenizer, text) for text in others] == [ids_of(host, text) for text in others]
