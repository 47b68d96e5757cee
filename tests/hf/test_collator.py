"""SWECollator: labels, masks, words, seeds, workers and Trainer."""

import pickle
import random
import shutil
from itertools import groupby

import numpy as np
import pytest
from tokenizers import AddedToken
from transformers import AutoTokenizer, set_seed

from support import require_module
from swe_tokenizer import SWETokenizer
from swe_tokenizer.hf import SWECollator
from swe_tokenizer.hf.words import WordFinder

TEXTS = ["東京大学のスーパーコンピュータは2024年に完成した。", "今日は天気です"]
EXAMPLES = [{"text": text} for text in TEXTS]


@pytest.fixture(scope="module")
def bert():
    return SWETokenizer.from_bundled("swe-8k", style="bert")


def words_of(tok, text, **options):
    ids = np.array([tok.encode(text, add_special_tokens=False, **options)])
    numbers = WordFinder(tok).starts(ids, ~np.isin(ids, tok.all_special_ids)).cumsum()
    runs = groupby(zip(numbers, ids[0], strict=True), key=lambda pair: pair[0])
    return [tok.decode([id_ for _, id_ in run]) for _, run in runs]


@pytest.mark.parametrize(
    "words",
    [
        "東京大学|の|スーパーコンピュータ|は|2024|年|に",
        "人々|と|𩸽定食|、|𩸽𩸽",
        "GPT|4|型|カメラ| |café|、|안녕",
        "大学|[MASK]|大学|[SEP]|[SEP]|a",
        "abc|ǀ|abc|😀|😀",
    ],
)
def test_words(words):
    tok = SWETokenizer.from_bundled("sce", style="bert")
    typed = words.replace("|", "")
    assert words_of(tok, typed) == words.split("|")


def test_causal_labels_keep_an_end_token_that_is_also_the_pad_token(make):
    tok = make(add_eos_token=True, pad_token="<|endoftext|>")
    batch = SWECollator(tok, return_tensors="np", pad_to_multiple_of=4)(["あ", {"text": "あい", "id": 7}])
    short, long = tok.encode("あ"), tok.encode("あい")
    assert set(batch) == {"input_ids", "attention_mask", "labels"}
    assert batch["input_ids"].tolist() == [short + [tok.eos_token_id] * 2, [*long, tok.eos_token_id]]
    assert batch["labels"].tolist() == [[*short, -100, -100], [*long, -100]]


def test_masks_follow_their_probabilities_and_spare_special_tokens(bert):
    random.seed(0)
    texts = [TEXTS[0] * 5 + "[SEP]", TEXTS[1]] * 200
    batch = SWECollator(bert, return_tensors="np")(texts)
    ids = bert(texts, padding=True, return_tensors="np")["input_ids"]
    is_text, is_chosen = ~np.isin(ids, bert.all_special_ids), batch["labels"] != -100
    assert not (is_chosen & ~is_text).any()
    assert (batch["labels"][is_chosen] == ids[is_chosen]).all()
    assert (batch["input_ids"][~is_chosen] == ids[~is_chosen]).all()
    assert is_chosen.sum() / is_text.sum() == pytest.approx(0.15, abs=0.01)
    shown = batch["input_ids"][is_chosen]
    assert (shown == bert.mask_token_id).mean() == pytest.approx(0.8, abs=0.03)
    assert (shown == ids[is_chosen]).mean() == pytest.approx(0.1, abs=0.02)
    assert set(shown) & set(bert.all_special_ids) == {bert.mask_token_id}


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_whole_words_are_masked_and_never_the_whole_sentence(bert, dropout):
    random.seed(0)
    words = ["東京大学", "スーパーコンピュータ", "2024", "𩸽定食", "transformers"]
    collator = SWECollator(bert, whole_word_mask=True, dropout=dropout, return_tensors="np")
    labels = collator(["、".join(words)] * 1000)["labels"]
    masked = [bert.decode(row[row >= 0]) for row in labels]
    for word in words:
        assert sum(word in text for text in masked) / 1000 == pytest.approx(0.15, abs=0.04)
    for text in masked:
        assert text.replace("、", "") == "".join(word for word in words if word in text)
    assert "、".join(words) not in masked


def test_a_batch_always_has_a_label(bert):
    collator = SWECollator(bert, mlm_probability=0.001, return_tensors="np")
    assert all((collator(["あ"])["labels"] >= 0).sum() == 1 for _ in range(20))
    assert (collator([""])["labels"] == -100).all()


def test_each_draw_differs_and_follows_the_seed(bert):
    collator = SWECollator(bert, whole_word_mask=True, dropout=0.3, return_tensors="np")

    def draws(collator):
        set_seed(1)
        return [str(collator(EXAMPLES * 4)["input_ids"].tolist()) for _ in range(3)]

    assert len(set(draws(collator))) == 3
    assert draws(collator) == draws(pickle.loads(pickle.dumps(collator)))


def test_encoded_examples_get_no_dropout(bert):
    ids = bert.encode(TEXTS[0])
    collator = SWECollator(bert, mlm=False, dropout=1.0, return_tensors="np")
    encoded, raw = collator([{"input_ids": ids}, TEXTS[0]])["labels"]
    assert encoded[encoded >= 0].tolist() == ids != raw[raw >= 0].tolist()


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_encoded_example_keeps_its_types_and_its_padding_gets_no_label(make, side):
    tok = make(style="bert")
    padded = tok("あ", "い", padding="max_length", max_length=9, padding_side=side)
    batch = SWECollator(tok, mlm=False, return_tensors="np")([padded, "あいうあ"])
    assert batch["labels"][0].tolist() == [*tok.encode("あ", "い"), -100]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1, 1, 0], [1] * 6]
    assert batch["token_type_ids"].tolist() == [[0, 0, 0, 1, 1, 0], [0] * 6]


def test_truncation_and_tokens_added_later(make):
    tok = make(style="bert")
    collator = SWECollator(tok, whole_word_mask=True, mlm_probability=1, max_length=4, return_tensors="np")
    tok.add_tokens("新語")
    assert collator(["新語あいう"])["labels"].tolist() == [[-100, *tok.encode("新語あ")[1:-1], -100]]


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_examples_own_labels_are_kept(make, side):
    tok = make(padding_side=side)
    examples = [
        {"input_ids": [40, 41, 42], "labels": [-100, 41, 42]},
        {"input_ids": np.array([0, 43]), "labels": np.array([0, 44]), "attention_mask": [0, 1], "text": "あいう"},
        {"input_ids": [45], "labels": 1},  # a class, not the tokens' labels
        "あ",
    ]
    batch = SWECollator(tok, return_tensors="np")(examples)
    short = [[44, -100, -100], [45, -100, -100], [*tok.encode("あ"), -100, -100]]
    assert batch["labels"].tolist() == [[-100, 41, 42], *(row[::-1] if side == "left" else row for row in short)]
    assert batch["input_ids"][batch["attention_mask"] == 1].tolist() == [40, 41, 42, 43, 45, *tok.encode("あ")]


def test_labels_without_ids_are_not_replaced_silently(bert):
    with pytest.raises(ValueError, match="no input_ids"):
        SWECollator(bert, return_tensors="np")([{"text": "あ", "labels": [1, 2, 3]}])


def test_masking_spares_what_is_not_to_be_learnt_and_what_is_masked_already(bert):
    mask = bert.mask_token_id
    collator = SWECollator(bert, mlm_probability=1, mask_replace_prob=1, random_replace_prob=0, return_tensors="np")
    batch = collator(
        [
            {"input_ids": [400, 401, 402], "labels": [-100, 401, 402]},
            {"input_ids": [400, 401, 402], "labels": [400, 401, 402]},
            {"input_ids": [400, mask, 402], "labels": [400, 401, -100]},
        ]
    )
    assert batch["input_ids"].tolist() == [[400, mask, mask], [mask] * 3, [400, mask, 402]]
    assert batch["labels"].tolist() == [[-100, 401, 402], [400, 401, 402], [400, 401, -100]]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("options", [{}, {"style": "bert"}, {"add_eos_token": True}, {"add_bos_token": True}])
def test_ids_are_truncated_as_their_text_is(tiny_files, side, options):
    tok = SWETokenizer(*tiny_files["v2"], truncation_side=side, model_max_length=5, **options)
    text = "あいうかがすでは"
    for max_length in (None, 3, 99):
        collator = SWECollator(tok, mlm=False, max_length=max_length, return_tensors="np")
        of_ids, of_text = collator([tok(text, verbose=False)]), collator([text])
        assert {name: of_ids[name].tolist() for name in of_ids} == {name: of_text[name].tolist() for name in of_text}


def test_truncation_keeps_labels_in_step(bert):
    ids = [bert.cls_token_id, 400, 401, 402, bert.sep_token_id]
    example = {"input_ids": ids, "labels": [-100, -100, *ids[2:]]}
    collator = SWECollator(bert, mlm=False, max_length=4, return_tensors="np")
    assert collator([example])["labels"].tolist() == [[-100, -100, 401, bert.sep_token_id]]
    assert collator([{"input_ids": [400] * 4 + [401]}])["labels"].tolist() == [[400] * 4]
    with pytest.raises(ValueError, match="no room"):
        SWECollator(bert, max_length=1)([example])


@pytest.mark.parametrize("rule_set", ["v2", "lossless"])
def test_the_stock_class_of_a_portable_folder_gives_our_batches(tiny_files, tmp_path, rule_set):
    ours = SWETokenizer(*tiny_files[rule_set], style="bert")
    ours.save_pretrained(tmp_path / "portable", portable=True)
    stock = AutoTokenizer.from_pretrained(tmp_path / "portable")
    assert not isinstance(stock, SWETokenizer)
    stock(TEXTS, truncation=True, max_length=3, padding=True)  # the backend remembers these options
    shutil.rmtree(tmp_path / "portable")
    collators = [SWECollator(tok, whole_word_mask=True, return_tensors="np") for tok in (ours, stock)]

    def batch(collator):
        set_seed(0)
        return {name: column.tolist() for name, column in collator([*TEXTS, "新語 すももです"]).items()}

    first = batch(collators[0])
    assert batch(collators[1]) == first == batch(pickle.loads(pickle.dumps(collators[1])))
    for tok in (ours, stock):
        tok.add_tokens(AddedToken("新語", normalized=False))
        tok.padding_side = "left"
    assert batch(collators[1]) == batch(collators[0]) != first
    assert collators[1].tokenizer is stock  # Trainer saves it


def masked_words(tok, example, words, **options):
    """With so low a probability, each batch masks exactly one word."""
    random.seed(0)
    collator = SWECollator(tok, words=words, mlm_probability=1e-9, return_tensors="np", **options)
    batches = [collator([example]) for _ in range(150)]
    assert set(batches[0]) == {"input_ids", "token_type_ids", "attention_mask", "labels"}
    return {tok.decode(batch["labels"][batch["labels"] >= 0]) for batch in batches}


@pytest.mark.parametrize("is_encoded", [False, True])
def test_masking_follows_mecab(is_encoded):
    require_module("unidic_lite")
    tagger = require_module("fugashi").Tagger()
    tok = SWETokenizer.from_bundled("sce", style="bert")
    text = "東京大学で 𩸽を食べました"
    example = tok(text) if is_encoded else text
    expected = {"東京", "大学", "で", " ", "𩸽", "を", "食べ", "まし", "た"}
    assert masked_words(tok, example, tagger, whole_word_mask=True) == expected
    assert masked_words(tok, example, lambda text: [word.surface for word in tagger(text)]) == expected


def test_words_that_share_a_piece_are_masked_together(make):
    tok = make(style="bert", padding_side="left")
    words = {"あ今日い慶應[SEP]うか": ["あ今", "日い", "慶應[SEP]う"]}.get
    assert masked_words(tok, "あ今日い慶應[SEP]うか", words, pad_to_multiple_of=16) == {"あ今日い", "慶応", "う", "か"}
    assert masked_words(tok, "今日あ 天気い", str.split, dropout=1.0, max_length=7) == {"今日あ", " ", "天"}


@pytest.mark.parametrize(
    ("words", "message"),
    [("mecab", "must be a function"), (str.strip, "list of words"), (lambda text: ["A"], "normalised")],
)
def test_bad_words(bert, words, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SWECollator(bert, words=words)(["Ａです"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mlm": True}, "style='bert'"),
        ({"whole_word_mask": True, "mlm": False}, "mlm=False"),
        ({"words": str.split, "mlm": False}, "mlm=False"),
        ({"mlm_probability": 15}, "mlm_probability"),
        ({"mask_replace_prob": 1.0}, "more than 1"),
        ({"dropout": 2}, "dropout"),
        ({"return_tensors": "tf"}, "'tf'"),
    ],
)
def test_bad_options(tiny_files, options, message):
    with pytest.raises(ValueError, match=message):
        SWECollator(SWETokenizer(*tiny_files["v2"]), **options)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([{}], "remove_unused_columns=False"),
        (["あ", {"text": None}], "example 1"),
        ([{"input_ids": [-1]}], "out of range"),
        ([{"input_ids": [7, 8], "attention_mask": [1]}], "same length"),
        (["あ", {"input_ids": [7, 8], "labels": [8]}], "example 1 has 2 input_ids and 1 labels"),
        ([{"input_ids": [7, 8], "labels": [-100, -1]}], "label of example 0.*position 1"),
        ("あ", "list of examples"),
        ([], "no examples"),
    ],
)
def test_bad_examples(bert, examples, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SWECollator(bert)(examples)


def test_workers_draw_apart_and_follow_the_seed(bert):
    torch = require_module("torch")
    collator = SWECollator(bert, whole_word_mask=True, dropout=0.3)

    def epochs():
        set_seed(0)
        loader = torch.utils.data.DataLoader([TEXTS[0] * 5] * 2, num_workers=2, collate_fn=collator)
        return [tuple(batch["input_ids"][0].tolist()) for _ in range(2) for batch in loader]

    first = epochs()
    assert len(set(first)) == 4
    assert epochs() == first


def test_trainer(bert, tmp_path):
    require_module("torch")
    require_module("accelerate")
    from transformers import BertConfig, BertForMaskedLM, Trainer, TrainingArguments

    def loss():
        set_seed(0)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        model = BertForMaskedLM(BertConfig(vocab_size=len(bert), **sizes))
        arguments = TrainingArguments(
            tmp_path, max_steps=2, remove_unused_columns=False, report_to=[], save_strategy="no", use_cpu=True
        )
        collator = SWECollator(bert, whole_word_mask=True, dropout=0.1)
        return Trainer(model, arguments, data_collator=collator, train_dataset=EXAMPLES).train().training_loss

    assert 0 < loss() == loss()
