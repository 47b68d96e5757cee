import copy
import sys

import pytest
import transformers
from finetune_support import build, byte_level, rows, sentencepiece, word_piece
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM

from support import require_module, tiny_rows
from swe_tokenizer.hf import SWETokenizer, SWETokenizerFast, transfer_embeddings
from swe_tokenizer.rules import lossless

torch = require_module("torch")
pytestmark = pytest.mark.filterwarnings("ignore:new_tokenizer lacks added tokens")


@pytest.fixture
def gpt2_style(tiny_files):
    return SWETokenizer(*tiny_files["bundled"])


@pytest.fixture
def bert_style(tiny_files):
    return SWETokenizerFast(*tiny_files["bundled"], style="bert")


@pytest.mark.parametrize(
    ("make_old", "style", "expected"),
    [
        (
            byte_level,
            "gpt2",
            {"です": "ãģ § ãģ Ļ", "<SP>": "Ġ", "<BR>": "Ċ", "<TAB>": "ĉ", "<0xE3>": "ã", "<0x81>": "ģ", "<0xAD>": "Ń"}
            | {
                "<|emoji3|>": "( ^ _ ^ )",
                "<URL>": "< U R L >",
                "<|endoftext|>": "<eos>",
                "AB": "A B",
                "<turn>": "<turn>",
            },
        ),
        (
            word_piece,
            "bert",
            {"今日": "今 日", "です": "です", "ます": "ま ##す", "<|emoji1|>": "😀", "<0x41>": "A", "Ａ": "A"}
            | {f"[{role.upper()}]": f"<{role}>" for role in ("cls", "sep", "mask", "pad")},
        ),
        (
            sentencepiece,
            "gpt2",
            {
                "今日": "今日",
                "今": "今",
                "<SP>": "▁",
                "<BR>": "<0x0A>",
                "<0xE3>": "<0xE3>",
                "あ": "<0xE3> <0x81> <0x82>",
            }
            | {"<|startoftext|>": "<s>", "<|endoftext|>": "</s>"},
        ),
    ],
)
@pytest.mark.parametrize("rule_set", ["v2", "bundled"])
def test_each_row_is_the_mean_of_its_old_pieces(tiny_files, make_old, style, expected, rule_set):
    old, new = make_old(), SWETokenizer(*tiny_files[rule_set], style=style, additional_special_tokens=["<turn>"])
    new.add_tokens(["AB", "Ａ"])
    model = build(AutoModelForCausalLM, "gpt_neox", old, tie_word_embeddings=False)
    before = rows(model), model.get_output_embeddings().weight.detach().clone()
    assert transfer_embeddings(model, old, new) is model
    for was, now in zip(before, (rows(model), model.get_output_embeddings().weight), strict=True):
        assert len(now) == len(new)
        for token, pieces in expected.items():
            id_ = new.pad_token_id if token == "[PAD]" else new.get_vocab()[token]
            torch.testing.assert_close(
                now[id_], was[[old.get_vocab()[each] for each in pieces.split()]].mean(0), msg=token
            )


def test_what_the_old_tokenizer_cannot_write_gets_a_row_of_its_own(bert_style):
    old = word_piece()
    model = build(AutoModelForMaskedLM, "bert", old)
    twin = copy.deepcopy(model)
    now = rows(transfer_embeddings(model, old, bert_style))
    id_of = bert_style.get_vocab().__getitem__
    unknown = [*map(id_of, ["<SP>", "<BR>", "<0xE9>", "<0xE3>", "気", "円", "<|emoji2|>", "<|swe:1|>"])]
    assert now.isfinite().all() and len(now[unknown].unique(dim=0)) == len(unknown)
    assert not torch.equal(now[id_of("<0xE9>")], rows(twin)[old.get_vocab()["é"]])
    torch.testing.assert_close(now[id_of("天気")], now[[id_of("天"), id_of("気")]].mean(0))
    torch.manual_seed(1)
    assert torch.equal(rows(transfer_embeddings(twin, old, bert_style)), now)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta", "mpnet", "electra", "albert", "deberta-v2"])
def test_an_encoder_predicts_as_before_for_the_same_pieces(model_type, tied, bert_style, tmp_path):
    old = word_piece()
    model = build(AutoModelForMaskedLM, model_type, old, tie_word_embeddings=tied)
    old_ids = old.convert_tokens_to_ids(["<cls>", "今", "<mask>", "です", "<sep>"])
    new_ids = bert_style.encode("今[MASK]です")
    before = model(torch.tensor([old_ids])).logits[0]
    transfer_embeddings(model, old, bert_style).save_pretrained(tmp_path)
    for each in (model, AutoModelForMaskedLM.from_pretrained(tmp_path)):
        after = each(torch.tensor([new_ids])).logits[0]
        torch.testing.assert_close(after[:, new_ids], before[:, old_ids])
        pair = before[:, old.convert_tokens_to_ids(["今", "日"])].mean(1)
        torch.testing.assert_close(after[:, bert_style.get_vocab()["今日"]], pair - 1.5)
        assert (each.get_output_embeddings().weight is each.get_input_embeddings().weight) == tied
        assert (each.config.vocab_size, each.config.pad_token_id) == (len(bert_style), 0)
    assert model.get_input_embeddings().padding_idx == 0


@pytest.mark.parametrize(("model_type", "tied"), [("gpt2", True), ("gpt2", False), ("llama", False), ("phi", False)])
def test_a_decoder_predicts_as_before_for_the_same_pieces(model_type, tied, gpt2_style, tmp_path):
    old = byte_level()
    model = build(AutoModelForCausalLM, model_type, old, tie_word_embeddings=tied, vocab_size=320)
    old_ids, new_ids = old.encode("a b\n<eos>"), gpt2_style.encode("a b\n<|endoftext|>")
    before = model(torch.tensor([old_ids])).logits[0]
    transfer_embeddings(model, old, gpt2_style).save_pretrained(tmp_path)
    for each in (model, AutoModelForCausalLM.from_pretrained(tmp_path)):
        torch.testing.assert_close(each(torch.tensor([new_ids])).logits[0][:, new_ids], before[:, old_ids])
        assert (each.get_output_embeddings().weight is each.get_input_embeddings().weight) == tied
        for config in (each.config, each.generation_config):
            assert (config.pad_token_id, config.bos_token_id, config.eos_token_id) == (0, 1, 2)


def test_a_model_that_would_stop_still_stops(gpt2_style):
    old = byte_level()
    model = build(AutoModelForCausalLM, "gpt2", old)
    with torch.no_grad():  # every hidden state now points at the old end token, which is also the old start token
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(model.transformer.wte.weight[old.eos_token_id].mul_(5))
    transfer_embeddings(model, old, gpt2_style)
    output = model.generate(**gpt2_style("あ", return_tensors="pt"), max_new_tokens=5)
    assert output[0, 1:].tolist() == [gpt2_style.eos_token_id]


def test_other_ids_in_the_configs_move_or_are_dropped_with_a_warning(gpt2_style):
    old = byte_level()
    gpt2_style.add_tokens(["<turn>"], special_tokens=True)
    was, now = old.get_vocab(), gpt2_style.get_vocab()
    model = build(AutoModelForCausalLM, "gpt2", old, tokenizer_class="GPT2Tokenizer", turn_token_id=was["<turn>"])
    settings = model.generation_config
    settings.eos_token_id, settings.forced_eos_token_id = [was["<eos>"], was["<turn>"]], was["<eos>"]
    settings.suppress_tokens, settings.bad_words_ids = [was["A"], was["Ċ"], was["ãģ"]], [[1, 2]]
    with pytest.warns(UserWarning, match="(?=.*suppress_tokens)(?=.*bad_words_ids)"):
        transfer_embeddings(model, old, gpt2_style)
    assert (settings.eos_token_id, settings.forced_eos_token_id) == ([2, now["<turn>"]], 2)
    assert (settings.suppress_tokens, settings.bad_words_ids) == ([now["A"], now["<BR>"]], None)
    assert (model.config.turn_token_id, model.config.tokenizer_class) == (now["<turn>"], None)


def test_between_two_swe_vocabularies(tiny_files, gpt2_style):
    old = SWETokenizer(*tiny_files["v2"], dropout=1.0)
    model = build(AutoModel, "gpt2", old).to(torch.bfloat16).requires_grad_(False)
    before = rows(model)
    weight = transfer_embeddings(model, old, gpt2_style).get_input_embeddings().weight
    assert weight.dtype == torch.bfloat16 and not weight.requires_grad
    for token in ("すもも", "<SP>", "<URL>", "<KIGOU>", "<|emoji2|>", "<0xE3>", "<|startoftext|>"):
        assert torch.equal(weight[gpt2_style.get_vocab()[token]], before[old.get_vocab()[token]]), token


def test_from_the_class_of_transformers_that_miscounts_its_rows(tiny_files, gpt2_style):
    old = transformers.GPTNeoXJapaneseTokenizer(*map(str, tiny_files["v2"]))
    ids = SWETokenizer(*tiny_files["v2"]).get_vocab()
    model = build(AutoModelForCausalLM, "gpt_neox_japanese", old, vocab_size=len(ids))
    before = rows(model)
    transfer_embeddings(model, old, gpt2_style)
    for token in ("慶応", "<BR>", "<0xE3>", "<|emoji1|>", "<|endoftext|>"):
        assert torch.equal(rows(model)[gpt2_style.get_vocab()[token]], before[ids[token]]), token


@pytest.mark.parametrize(("count", "remedy"), [(256, "trained with"), (2000, "trained with"), (None, "already fits")])
def test_an_embedding_count_that_does_not_fit_leaves_the_model_whole(gpt2_style, count, remedy):
    old = byte_level() if count else SWETokenizer.from_bundled("sce")
    model = build(AutoModelForCausalLM, "gpt2", gpt2_style, vocab_size=count or len(gpt2_style))
    before = rows(model)
    with pytest.raises(
        ValueError, match=f"{len(before):,} embeddings, but old_tokenizer has {len(old):,} ids.*{remedy}"
    ):
        transfer_embeddings(model, old, gpt2_style)
    assert torch.equal(rows(model), before)


@pytest.mark.parametrize("extra_rows", [1100, -1])
def test_rows_may_be_spare_or_missing_for_an_added_token(gpt2_style, extra_rows):
    old = byte_level()
    gpt2_style.add_tokens(["<turn>"], special_tokens=True)  # the old tokenizer's last id
    model = build(AutoModelForCausalLM, "phi", old, vocab_size=len(old) + extra_rows)
    old_ids, new_ids = old.encode("a b<eos>"), gpt2_style.encode("a b<|endoftext|>")
    before = model(torch.tensor([old_ids])).logits[0]
    after = transfer_embeddings(model, old, gpt2_style)(torch.tensor([new_ids])).logits[0]
    torch.testing.assert_close(after[:, new_ids], before[:, old_ids])
    assert after.shape[1] == len(gpt2_style) and after.isfinite().all()


def test_other_bad_input(tiny_files, gpt2_style, monkeypatch):
    old = word_piece()
    model = build(AutoModel, "roberta", old)
    with pytest.raises(TypeError, match="The order is"):
        transfer_embeddings(model, gpt2_style, old)
    with pytest.raises(TypeError, match="loaded transformers model, not str"):
        transfer_embeddings("gpt2", old, gpt2_style)
    with pytest.raises(TypeError, match="own tokenizer, not str"):
        transfer_embeddings(model, "gpt2", gpt2_style)
    with pytest.raises(ValueError, match=r"positions from the pad id.*bundled"):
        transfer_embeddings(model, old, SWETokenizer(*tiny_files["v2"]))
    with pytest.raises(ValueError, match="several models"):
        transfer_embeddings(build(AutoModel, "t5", old, d_ff=16), old, gpt2_style)
    with pytest.raises(ValueError, match="offloaded"):
        transfer_embeddings(model.to("meta"), old, gpt2_style)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"swe-tokenizer\[finetune\]"):
        transfer_embeddings(model, old, gpt2_style)


def test_a_second_transfer_is_refused_even_where_the_sizes_agree(gpt2_style, tiny_files):
    old = SWETokenizer(*tiny_files["v2"])
    old.add_tokens([f"<{number}>" for number in range(len(gpt2_style) - len(old))])
    model = transfer_embeddings(build(AutoModelForCausalLM, "gpt2", old), old, gpt2_style)
    with pytest.raises(ValueError, match="already been transferred"):
        transfer_embeddings(model, old, gpt2_style)


def test_the_old_tokenizers_cleaning_is_not_applied_to_pieces(gpt2_style, tiny_files):
    old = SWETokenizerFast(*tiny_files["v2"], do_clean_text=True)
    model = build(AutoModelForCausalLM, "gpt2", old)
    before = rows(model)[old.convert_tokens_to_ids("円")]
    assert torch.equal(rows(transfer_embeddings(model, old, gpt2_style))[gpt2_style.encode("円")[0]], before)
    assert old.do_clean_text


@pytest.mark.parametrize(
    ("make_old", "expected"),
    [
        (byte_level, {" the": "Ġ t h e", " ": "Ġ", "\n": "Ċ", "です": "ãģ § ãģ Ļ"}),
        (lambda: word_piece(["、", "the", "今", "日"]), {" the": "the", "今日": "今 日"}),
        (
            lambda: sentencepiece(["、", "▁the", "th", "今日"]),
            {" the": "▁the", " th": "▁ th", " ": "▁", "今日": "今日"},
        ),
    ],
)
def test_a_lossless_piece_starts_from_its_text_spaces_and_all(make_old, expected, tmp_path):
    pieces = [*" \nで今", " t", " th", " the", "です", "今日", "<", "<e", "<eo", "<eos"]
    (tmp_path / "vocab.txt").write_text("\n".join([*lossless.FIXED_ENTRIES, *map(lossless.escape, pieces)]), "utf-8")
    old, new = make_old(), SWETokenizer(tmp_path / "vocab.txt")
    model = build(AutoModelForCausalLM, "gpt2", old)
    before = rows(model)
    transfer_embeddings(model, old, new)
    for piece, parts in expected.items():
        (id_,) = new.encode(piece)
        torch.testing.assert_close(
            rows(model)[id_], before[old.convert_tokens_to_ids(parts.split())].mean(0), msg=piece
        )


@pytest.mark.parametrize("old_class", ["ours", "stock", "text"])
@pytest.mark.parametrize(
    ("rule_set", "more_rows"),
    [("bundled", ["<|swe:2|>", "今日天気"]), ("lossless", ["今日天", "今日天気"])],
)
def test_an_extension_keeps_every_old_row_and_starts_new_ones_from_their_parts(
    tiny_files, tmp_path, rule_set, more_rows, old_class
):
    old = SWETokenizer(*tiny_files[rule_set], token_strings="text" if old_class == "text" else "tags")
    size = len(old)
    old.add_tokens(["もすもす"])
    if old_class != "ours":
        old.save_pretrained(tmp_path / "old", portable=True)
        old = transformers.AutoTokenizer.from_pretrained(tmp_path / "old")
    (tmp_path / "vocab.txt").write_text("\n".join([*tiny_rows(rule_set), *more_rows]), "utf-8")
    new = SWETokenizer(tmp_path / "vocab.txt", tiny_files[rule_set][1])
    new.add_tokens(["もすもす"])
    model = build(AutoModelForCausalLM, "phi", old)
    before = [each.detach().clone() for each in (rows(model), *model.lm_head.parameters())]

    transfer_embeddings(model, old, new)
    (new_id,), parts = new.encode("今日天気"), old.encode("今日天気")
    assert new_id >= size and len(parts) > 1
    for was, now in zip(before, (rows(model), *model.lm_head.parameters()), strict=True):
        assert torch.equal(now[:size], was[:size])
        assert torch.equal(now[-1], was[-1])  # the added token, which has moved up
    torch.testing.assert_close(rows(model)[new_id], before[0][parts].mean(0))


@pytest.fixture
def extended(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join([*tiny_rows("lossless"), "今日天"]), "utf-8")
    return SWETokenizer(tmp_path / "vocab.txt")


@pytest.mark.parametrize("end_of_turn", ["[SEP]", "<|im_end|>"])
def test_a_chat_model_still_stops_at_its_own_end_token_after_an_extension(tiny_files, extended, end_of_turn):
    old = SWETokenizer(*tiny_files["lossless"], eos_token=end_of_turn)
    extended.add_tokens([end_of_turn], special_tokens=True)
    model = transfer_embeddings(build(AutoModelForCausalLM, "gpt2", old), old, extended)
    assert model.generation_config.eos_token_id == extended.convert_tokens_to_ids(["<|endoftext|>", end_of_turn])


def test_an_extension_that_drops_an_added_token_says_so(tiny_files, extended):
    old = SWETokenizer(*tiny_files["lossless"])
    old.add_tokens(["もすもす"])
    with pytest.warns(UserWarning, match="such as 'もすもす', so their embeddings are dropped"):
        transfer_embeddings(build(AutoModelForCausalLM, "gpt2", old), old, extended)


@pytest.mark.parametrize(("own_limit", "expected"), [({}, 24), ({"model_max_length": 16}, 16)])
def test_the_length_limit_is_inherited_so_that_a_pipeline_can_truncate(tiny_files, tmp_path, own_limit, expected):
    old, new = word_piece(), SWETokenizer(*tiny_files["bundled"], style="bert", **own_limit)
    old.model_max_length = 24
    model = build(transformers.AutoModelForSequenceClassification, "bert", old, max_position_embeddings=24)
    transfer_embeddings(model, old, new).save_pretrained(tmp_path)
    new.save_pretrained(tmp_path)
    classifier = transformers.pipeline("text-classification", str(tmp_path))
    assert classifier.tokenizer.model_max_length == expected
    assert len(classifier("今日は天気です。" * 50, truncation=True)) == 1
