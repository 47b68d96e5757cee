"""Each example trains a tiny model with the real Trainer."""

import importlib
import json
import shutil
import subprocess
import sys

import pytest
import transformers
from transformers import AutoTokenizer

from support import ROOT, require_module
from swe_tokenizer import SWETokenizer, SWETokenizerFast

torch = require_module("torch")
require_module("accelerate")

EXAMPLES = ROOT / "examples"
AUTO_CLASSES = {
    "causal_lm": "AutoModelForCausalLM",
    "masked_lm": "AutoModelForMaskedLM",
    "named_entities": "AutoModelForTokenClassification",
    "sentence_pairs": "AutoModelForSequenceClassification",
    "question_answering": "AutoModelForQuestionAnswering",
}
TEXT = "髙橋さんは𩸽とｶﾞｲﾄﾞ😁"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    torch.set_num_threads(1)
    return importlib.import_module


@pytest.fixture
def run(example, tmp_path):
    return lambda name, *arguments, output="out": example(name).main(
        ["--output", str(tmp_path / output), *map(str, arguments)]
    )


def write_records(path, records):
    path.write_bytes("".join(json.dumps(record, ensure_ascii=False) + "\r\n" for record in records).encode("utf-8-sig"))
    return path


@torch.no_grad()
def assert_learnt_and_reloads(name, result, folder):
    assert result["loss_after"] < result["loss_before"] / 2
    trained, ours = result["trainer"].model.eval(), result["trainer"].processing_class
    expected = trained(**ours(TEXT, return_tensors="pt"))
    for saved in (folder, folder / "checkpoint-150"):
        model = getattr(transformers, AUTO_CLASSES[name]).from_pretrained(saved)
        tokenizer = AutoTokenizer.from_pretrained(saved)
        assert (type(tokenizer) is type(ours)) == (saved != folder)  # the final folder is portable
        assert dict(tokenizer(TEXT)) == dict(ours(TEXT))
        found = model(**tokenizer(TEXT, return_tensors="pt"))
        logits = [key for key in expected if key.endswith("logits")]
        assert logits and all(torch.allclose(found[key], expected[key], atol=1e-6) for key in logits)
    assert transformers.AutoModel.from_pretrained(folder).get_input_embeddings().num_embeddings == len(ours)


def test_causal_lm(run, tmp_path, capsys):
    result = run("causal_lm")
    assert_learnt_and_reloads("causal_lm", result, tmp_path / "out")
    tokenizer, printed = result["trainer"].processing_class, capsys.readouterr().out
    *text, end = result["to_end"]
    assert end == tokenizer.eos_token_id and tokenizer.decode(text).endswith("。")
    stopped = tokenizer.decode(result["to_stop"])
    assert "さん" in stopped[-3:] and tokenizer.decode(text).startswith(stopped)
    assert f"今日は雨です。東京{tokenizer.decode(text)}\n" in printed and f"今日は雨です。東京{stopped}\n" in printed

    train_set, heldout_set = result["trainer"].train_dataset, result["trainer"].eval_dataset
    assert len({tuple(train_set[0]["input_ids"]) for _ in range(50)}) > 1
    for example in heldout_set:
        assert tokenizer.encode(tokenizer.decode(example["input_ids"])) == example["input_ids"]


def test_masked_lm(run, tmp_path):
    result = run("masked_lm")
    assert_learnt_and_reloads("masked_lm", result, tmp_path / "out")
    assert len(result["fills"]) == 5
    assert [fill["sequence"] for fill in result["fills"]] == [f"今日は{f['token_str']}です" for f in result["fills"]]
    assert {"雨", "雪", "台風"} & {fill["token_str"] for fill in result["fills"]}


def test_named_entities(run, tmp_path):
    result = run("named_entities")
    assert_learnt_and_reloads("named_entities", result, tmp_path / "out")
    assert result["f1"] > 0.9
    finder = transformers.pipeline("token-classification", str(tmp_path / "out"), aggregation_strategy="simple")
    for person in ("髙橋一郎", "𩸽田", "ﾀﾞｲｽｹ"):
        text = f"昨日、札幌で{person}さんに会いました。"
        found = [(text[each["start"] : each["end"]], each["entity_group"]) for each in finder(text)]
        assert found == [("札幌", "地名"), (person, "人名")]


def test_sentence_pairs(run, tmp_path):
    result = run("sentence_pairs")
    assert_learnt_and_reloads("sentence_pairs", result, tmp_path / "out")
    assert result["accuracy"] > 0.9
    assert set(result["trainer"].train_dataset[0]["token_type_ids"]) == {0, 1}


def test_question_answering(run, example, tmp_path):
    result = run("question_answering")
    assert_learnt_and_reloads("question_answering", result, tmp_path / "out")
    assert result["exact_match"] > 0.8
    assert len(result["trainer"].train_dataset) > 2 * len(example("samples").questions())  # several windows each


def test_entity_tags_and_scores(example):
    named_entities = example("named_entities")
    offsets = [(0, 0), (0, 1), (0, 1), (1, 2), (2, 4), (4, 5), (0, 0)]
    tags = named_entities.tag(offsets, [(0, 2, "人"), (2, 4, "人")])
    assert tags == [None, "B-人", "I-人", "I-人", "B-人", "O", None]
    scores = named_entities.score([[(0, 2, "人")], []], [[(0, 2, "人"), (3, 4, "地")], [(0, 1, "地")]])
    assert scores == {"precision": 1.0, "recall": 1 / 3, "f1": 0.5}


def test_only_windows_with_the_whole_answer_point_at_it(example):
    tokenizer = SWETokenizerFast.from_bundled("sce", style="bert")
    context = "あ" * 15 + "髙𩸽ｶﾞ" + "い" * 30
    record = {"context": context, "qas": [{"question": "何", "answers": [{"text": "髙𩸽ｶﾞ", "answer_start": 15}]}]}
    answers = [
        tokenizer.decode(each["input_ids"][each["start_positions"] : each["end_positions"] + 1])
        for each in example("question_answering").encode([record], tokenizer, 22)
    ]
    assert answers == ["[CLS]", "高𩸽ガ", "[CLS]", "[CLS]"]


def mask_second_token(collator, inputs, **_):
    labels = torch.full_like(inputs, -100)
    labels[:, 1], inputs[:, 1] = inputs[:, 1], collator.tokenizer.mask_token_id
    return inputs, labels


@pytest.mark.parametrize("name", AUTO_CLASSES)
def test_a_resumed_run_ends_as_an_unbroken_one(run, tmp_path, monkeypatch, name):
    """Trainer does not replay the draws of masks or dropout, so there are none: sce has no pieces to drop."""
    options = ("--steps", 6, "--save-steps", 3, "--vocab", "sce", "--batch-size", 4, "--eval-share", 0.02)
    monkeypatch.setattr(transformers.DataCollatorForLanguageModeling, "torch_mask_tokens", mask_second_token)
    unbroken = run(name, *options)["trainer"].model.state_dict()
    saved_at = (tmp_path / "out/checkpoint-3/model.safetensors").stat().st_mtime
    shutil.copytree(tmp_path / "out/checkpoint-3", tmp_path / "resumed/checkpoint-3")
    resumed = run(name, *options, "--resume", output="resumed")["trainer"].model.state_dict()
    assert (tmp_path / "resumed/checkpoint-3/model.safetensors").stat().st_mtime == saved_at  # not trained again
    torch.testing.assert_close(resumed, unbroken)


def test_a_model_with_another_tokenizer_and_the_users_own_files(run, example, tiny_files, tmp_path):
    """Transfer and pretraining on Shift_JIS text, then a regression head on what that saved."""
    old = SWETokenizer(*tiny_files["v2"], style="bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(old), **sizes)).save_pretrained(
        tmp_path / "old"
    )
    old.save_pretrained(tmp_path / "old")
    (tmp_path / "文.txt").write_bytes("今日は雨なので傘を持って行きます。\r\n".encode("cp932") * 50)
    quick = ("--steps", 2, "--max-length", 32)
    run("masked_lm", "--model", tmp_path / "old", "--vocab", "sce", "--train", tmp_path / "文.txt", *quick)

    scored = [record | {"label": number % 3 / 2} for number, record in enumerate(example("samples").pairs())]
    data = write_records(tmp_path / "pairs.jsonl", scored)
    result = run("sentence_pairs", "--model", tmp_path / "out", "--train", data, "--freeze", 1, *quick, output="pairs")
    model = result["trainer"].model
    assert -1 <= result["pearson"] <= 1 and model.config.num_labels == 1
    assert result["trainer"].processing_class.encode(TEXT) == SWETokenizer.from_bundled("sce", style="bert").encode(
        TEXT
    )
    pretrained = transformers.AutoModel.from_pretrained(tmp_path / "out")
    assert torch.equal(model.get_input_embeddings().weight, pretrained.get_input_embeddings().weight)


def test_a_model_with_too_few_embeddings(run, tiny_files, tmp_path):
    config = transformers.GPT2Config(vocab_size=100, n_embd=8, n_layer=1, n_head=1, bos_token_id=1, eos_token_id=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "model")
    SWETokenizer(*tiny_files["bundled"]).save_pretrained(tmp_path / "model")
    with pytest.raises(ValueError, match=r"has 100 embeddings, but its tokenizer has \d+ ids.*resize_token_embeddings"):
        run("causal_lm", "--model", tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "record", "cause"),
    [
        ("named_entities", {"text": "山田"}, "no field 'entities'"),
        ("named_entities", {"text": "山田", "entities": [{"span": [1, 3], "type": "人"}]}, "outside the text"),
        ("named_entities", {"text": "山田", "entities": [{"span": [0.0, 1.5], "type": "人"}]}, "whole numbers"),
        ("sentence_pairs", {"sentence1": "あ", "sentence2": None, "label": 0}, "expected some text"),
        (
            "question_answering",
            {"context": "東京", "qas": [{"question": "？", "answers": [{"text": "京", "answer_start": 0}]}]},
            "does not start at character 0",
        ),
    ],
)
def test_a_bad_record_is_named(run, tmp_path, name, record, cause):
    with pytest.raises(ValueError, match=f"data.jsonl, line 1: .*{cause}"):
        run(name, "--train", write_records(tmp_path / "data.jsonl", [record]))


def test_an_earlier_output_is_not_replaced(run, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/model.safetensors").write_bytes(b"weights")
    for arguments, remedy in (((), "choose another --output"), (("--resume",), "has no checkpoint")):
        with pytest.raises(SystemExit):
            run("causal_lm", *arguments)
        assert remedy in capsys.readouterr().err


def test_a_missing_extra_is_one_message():
    code = "import runpy, sys; sys.modules['accelerate'] = None; runpy.run_path('causal_lm.py', run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", code], cwd=EXAMPLES, capture_output=True, text=True)
    assert result.stderr == "Error: training needs accelerate: pip install 'swe-tokenizer[finetune]'\n"
