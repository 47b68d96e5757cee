"""`evaluate` with other people's tokenizers, each made here from a few lines."""

import json

import pytest
import sentencepiece
from click.testing import CliRunner
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from swe_tokenizer import SWETokenizer, SWETokenizerFast
from swe_tokenizer.cli import group
from swe_tokenizer.training import evaluate, loading

LINES = ["今日はＡ", "𠮷日", "今日"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_bytes("\n".join(json.dumps({"text": line}) for line in LINES).encode())
    return tmp_path


@pytest.fixture
def wordpiece():
    """Like BERT's, and set to add tokens, to truncate and to pad, none of which may be counted."""
    tokens = ["[UNK]", "[CLS]", "今", "日", "は", "##A"]
    tokenizer = Tokenizer(models.WordPiece({token: id_ for id_, token in enumerate([*tokens, "A"])}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.BertNormalizer(lowercase=False)])
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 1)])
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=3)
    return tokenizer


def run(*arguments):
    return CliRunner().invoke(group, ["evaluate", "a.jsonl", *arguments])


def test_a_tokenizer_of_the_tokenizers_library(wordpiece):
    result = evaluate(wordpiece, LINES)
    assert (result.characters, result.tokens, result.byte_tokens, result.unchanged_lines) == (8, 8, 0, 0)
    assert result.losses == {("Ａ", "A"): 1, ("𠮷", "[UNK]"): 1, ("", " "): 4}
    assert wordpiece.truncation["max_length"] == 3


def test_the_bytes_of_a_byte_level_tokenizer_are_counted():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: id_ for id_, token in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    result = evaluate(tokenizer, ["今日 ok"])
    assert (result.tokens, result.byte_tokens, result.round_trip_rate) == (9, 6, 1)


def test_the_command_takes_a_file_a_folder_and_a_sentencepiece_model(folder, wordpiece):
    from transformers import PreTrainedTokenizerFast

    wordpiece.save("tokenizer.json")
    PreTrainedTokenizerFast(tokenizer_object=wordpiece).save_pretrained("theirs")
    (folder / "theirs/vocab.txt").write_bytes(b"[UNK]\n[CLS]")  # BERT's folders have a file of our file's name
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["今日はA"]), model_prefix="sp", model_type="char", byte_fallback=True, minloglevel=2
    )
    names = ["tokenizer.json", "theirs", ".", "sp.model", "sce"]
    result = run("--json", *(f"--vocab={name}" for name in names))
    file, saved, bare, unigram, ours = map(json.loads, result.stdout.splitlines())
    assert file | {"vocabulary": ""} == saved | {"vocabulary": ""} == bare | {"vocabulary": ""}
    assert file["tokens"] == ours["tokens"] == 8
    assert (unigram["tokens"], unigram["byte_fallback_rate"]) == (14, 4 / 14)  # a ▁ before each line, and 𠮷 as bytes
    assert unigram["losses"] == [{"original": "Ａ", "decoded": "A", "count": 1}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.model", b"text", "x.model is not a sentencepiece model"),
        ("x.json", b"{}", "x.json is not a tokenizer.json"),
        ("x.json", b"\xff", "x.json is not a tokenizer.json"),
        ("gone.model", None, "no such vocabulary"),
        ("./gone", None, "no such vocabulary"),
        ("swe-32", None, "no such vocabulary"),
    ],
)
def test_what_is_no_tokenizer_is_named(folder, name, content, message):
    if content:
        (folder / name).write_bytes(content)
    result = run("--vocab", name)
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_repository_is_left_to_transformers_and_runs_no_code(monkeypatch):
    def refuse(name, **options):
        raise OSError(f"asked for {name} with {options}")

    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", refuse)
    with pytest.raises(ValueError, match=r"swe-32k.*asked for owner/model-1.5b with \{'trust_remote_code': False\}"):
        loading.load_any_tokenizer("owner/model-1.5b")


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="SentencePieceProcessor, not str"):
        evaluate("swe-32k", LINES)


@pytest.mark.parametrize("tokenizer_class", [SWETokenizer, SWETokenizerFast])
def test_our_own_classes_are_measured_without_their_dropout(tokenizer_class, tiny_files):
    tokenizer, text = tokenizer_class(*tiny_files["bundled"], dropout=0.9), "今日は天気です" * 20
    assert evaluate(tokenizer, [text]).tokens == len(tokenizer.swe_encoder.encode(text)) < len(tokenizer.encode(text))
