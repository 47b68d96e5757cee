import json
import re

import pytest
from huggingface_hub import ModelCard

from support import ROOT, published_files
from swe_tokenizer import SWETokenizer
from swe_tokenizer.hub import cards
from swe_tokenizer.vocabulary import catalog


def stored(name):
    return (ROOT / "model_cards" / f"{name}.md").read_bytes().decode()


def test_there_is_one_card_per_bundled_vocabulary():
    assert {path.stem for path in (ROOT / "model_cards").glob("*.md")} == set(catalog.BUNDLED)


@pytest.mark.parametrize("name", catalog.BUNDLED)
def test_a_bundled_card_is_fresh_and_complete(name, capsys):
    card = stored(name)
    assert card == cards.make_card(SWETokenizer.from_bundled(name)), "stale: run python model_cards/build.py"

    data = ModelCard(card).data
    assert (data.language, data.license, data.library_name) == (["ja"], "mit", "transformers")
    figures = json.loads((ROOT / "vocab/figures.json").read_bytes())["vocabularies"][name]
    assert f"| Mean | {figures['mean_characters_per_token']:.3f} |" in card, "run benchmarks/compression.py --write"
    is_lossless = "lossless" in name
    assert "## 概要" in card and "堺" not in card
    assert ("| `慶應の髙橋` | `慶応の高橋` |" in card) == ("Before you serve" in card) == (not is_lossless)
    credited = card.partition("## Training data and credits")[2]
    other_family = "folding" if is_lossless else "lossless"
    lines = (ROOT / "vocab/credits.tsv").read_bytes().decode().splitlines()
    assert credited.count("\n| ") == sum(other_family not in line.split("\t") for line in lines) + 1

    code, output = re.findall("```(?:python|text)\n(.*?)```", card, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == output


@pytest.mark.parametrize("rule_set", ["v1", "v2", "bundled"])
def test_an_own_vocabulary_borrows_no_figures_licence_or_training_text(tiny_files, rule_set):
    card = cards.make_card(SWETokenizer(*tiny_files[rule_set]), "me/swe-32k")
    assert ModelCard(card).data.license is None
    assert "None is recorded" in card and "Aozora" not in card
    assert ("Typed tags" in card) == (rule_set != "bundled")
    assert "Cleaning: " not in card


def test_a_lossless_card_promises_every_text_back_and_warns_of_nothing(tiny_files):
    card = cards.make_card(SWETokenizer(*tiny_files["lossless"]), "me/a")
    assert "Nothing. Every text decodes to itself" in card and "必ず元の文字列に戻ります" in card
    assert not re.search("Decodes as|symbol tag|Cleaning|Before you serve|Emojibase", card)


@pytest.mark.parametrize("options", [{}, {"token_strings": "text"}, {"token_strings": "tags"}, {"style": "bert"}])
def test_only_a_generating_tokenizer_with_tags_warns_of_grammar_engines(tiny_files, options):
    card = cards.make_card(SWETokenizer(*tiny_files["v2"], **options), "me/a")
    assert ("xgrammar" in card) == (options == {"token_strings": "tags"})


def test_a_lossless_card_does_not_hide_lower_casing(tiny_files):
    card = cards.make_card(SWETokenizer(*tiny_files["lossless"], do_lower_case=True), "me/a")
    assert "| `Tokyo` | `tokyo` |" in card and "decodes to itself" not in card and "必ず" not in card


def test_an_edited_bundled_vocabulary_keeps_only_the_credit_for_the_tables(tmp_path):
    vocab_file, emoji_file = catalog.bundled_files("sce")
    (tmp_path / "sce.txt").write_bytes(vocab_file.read_bytes().rstrip() + "\n𩸽".encode())
    card = cards.make_card(SWETokenizer(tmp_path / "sce.txt", emoji_file), "me/a")
    assert "None is recorded" in card and "Aozora" not in card and "Emojibase" in card


def test_a_published_vocabulary_credits_its_author():
    card = cards.make_card(SWETokenizer(*published_files("ja-swe8k")), "me/a")
    assert "the original author's `ja-swe8k`" in card and "Aozora" not in card
    assert ModelCard(card).data.license == "mit"


def test_the_card_follows_the_settings_but_not_dropout():
    card = cards.make_card(SWETokenizer.from_bundled("swe-8k", style="bert", do_clean_text=True, dropout=1.0), "me/a")
    assert "['[CLS]', '今日', " in card and "| `https://example.com/` | `<URL>` |" in card


def test_a_bert_card_says_what_readers_of_the_hub_would_miss(tiny_files):
    bert, gpt2 = (cards.make_card(SWETokenizer(*tiny_files["v2"], style=style), "me/a") for style in ("bert", "gpt2"))
    for advice in ("`whole_word_mask`", "return_token_type_ids: true"):
        assert advice in bert and advice not in gpt2


def test_a_users_text_stays_text(tiny_files):
    tags = ["a: b", "---\n# c", "日本語", "🍣"]
    card = cards.make_card(SWETokenizer(*tiny_files["v2"], pad_token="`a|\n<b>"), "me/_a_", tags=tags)
    assert ModelCard(card).data.tags[-4:] == tags
    assert "| pad token | `` `a\\|\\n<b> ``, id " in card
    assert "\n# me/\\_a\\_\n" in card
