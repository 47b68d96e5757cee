"""A tokenizer's Hub card. Its examples are run on the tokenizer, and its figures are tied to a checksum."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from transformers import PreTrainedTokenizerBase

from ..basics.files import read_text
from ..encoder import SWEEncoder
from ..saved.recovery import bundled_name, has_bundled_emoji
from ..saved.settings import read_config
from ..saved.token_strings import saved_token_strings
from ..vocabulary import catalog
from ..vocabulary.names import misleads_engines

_TEMPLATE = Path(__file__).with_name("card_template.md")
_FIGURES_VERSION = 1
_TAGS = ("tokenizer", "japanese", "swe-tokenizer")
_SAMPLE = "今日は東京で桜を見ました。"
_DOMAINS = {
    "conversation_multiparty": "Chat (Multi-Relational Multi-Party Chat Corpus)",
    "encyclopedia_jsquad": "Wikipedia (JSQuAD's contexts)",
    "literature_old_orthography": "Literature in old orthography (Aozora Bunko)",
    "news_blog_ud": "News and blogs (UD Japanese GSD and PUD)",
}
# Texts that some rule set changes. A card lists those that its own tokenizer does.
_LOSSES = (
    ("Old and variant kanji", "慶應の髙橋"),
    ("Different words taken for variants", "堺市の西瓜"),
    ("Enclosed characters", "①と㊑"),
    ("Ligatures and units", "㈱と㎏"),
    ("Half-width katakana", "ｶﾞｲﾄﾞ"),
    ("Full-width letters and digits", "ＡＢＣ１２３"),
    ("Capital letters", "Tokyo"),
    ("Decomposed kana", "か\u3099"),
    ("Variation selectors after kanji", "葛\U000e0100"),
    ("Emoji", "😂🍣🐶"),
    ("Kaomoji", "(*^^*)"),
    ("Common symbols", "25℃±2"),
    ("Rare symbols", "⨁⟲"),
    ("Box drawing", "┌─┐"),
    ("Full-width spaces", "姓\u3000名"),
    ("Dashes", "A—B"),
    ("Line ends", "一\r\n二"),
    ("Typed tags", "<SP>"),
    ("Cleaning: addresses", "https://example.com/"),
    ("Cleaning: dates and prices", "2024年1月15日に500円"),
)


def make_card(
    tokenizer: PreTrainedTokenizerBase, repo_id: str | None = None, *, portable: bool = True, tags: Sequence[str] = ()
) -> str:
    """Return the README.md of `tokenizer` at `repo_id`. With no repository, it must be a bundled vocabulary."""
    encoder = tokenizer.swe_encoder
    bundled, published = bundled_name(encoder), catalog.published_name(encoder.vocabulary.text)
    if not (title := repo_id or bundled):
        raise ValueError("the card of a vocabulary that is not bundled needs the name of its repository")
    figures = _figures(bundled, encoder)
    token_strings = saved_token_strings(tokenizer, portable=portable and repo_id is not None)
    metadata = ModelCardData(language=["ja"], library_name="transformers", tags=[*_TAGS, *tags])
    metadata.license = "mit" if bundled or published else None
    card = ModelCard.from_template(
        metadata,
        str(_TEMPLATE),
        plain=plain,
        code=code,
        tokenizer=tokenizer,
        title=title,
        repo_id=repo_id,
        portable=portable,
        bundled=bundled,
        published=published,
        size=f"{len(tokenizer):,}",
        rules=encoder.vocabulary.rules.description,
        sample=_SAMPLE,
        ids=tokenizer.encode(_SAMPLE, dropout=0.0, verbose=False),
        figures=figures,
        peers=_peers(figures or {}),
        domains=_DOMAINS,
        variants=sum(len(spellings) - 1 for spellings in encoder.vocabulary.spellings),
        emoji=encoder.emoji,
        loses_text=encoder.vocabulary.rules.loses_text,
        token_strings=token_strings,
        misleads_engines=tokenizer.style == "gpt2" and misleads_engines(encoder.vocabulary, token_strings),
        losses=[(kind, text, decoded) for kind, text, decoded in _round_trips(tokenizer) if decoded != text],
        credits=[] if published else credits_of(encoder, bundled),
    )
    return str(card.content)


def _figures(name: str | None, encoder: SWEEncoder) -> dict[str, Any] | None:
    stored = read_config(catalog.bundled_folder() / "figures.json")
    entry = stored["vocabularies"].get(name) if stored.get("version") == _FIGURES_VERSION else None
    return entry if entry and entry["checksum"] == encoder.vocabulary_checksum else None


def plain(text: str) -> str:
    """Write text so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def code(text: str) -> str:
    """Write any text as code within a table's cell, with what cannot be seen as escapes."""
    seen = "".join(
        char if char.isprintable() and unicodedata.category(char) != "Mn" else char.encode("unicode_escape").decode()
        for char in text
    )
    fence = "`" * (max(map(len, re.findall("`+", seen)), default=0) + 1)
    space = " " * ("`" in seen)
    return fence + space + seen.replace("|", "\\|") + space + fence


def _peers(figures: dict[str, Any]) -> dict[str, Any]:
    """The figures of the tokenizers that were measured beside ours, by their column's heading."""
    peers = {}
    if "published" in figures:
        peers[f"The original author's {figures['published']['name']}"] = figures["published"]
    if "sentencepiece" in figures:
        peers["A sentencepiece unigram model of the same size"] = figures["sentencepiece"]
    return peers


def _round_trips(tokenizer: PreTrainedTokenizerBase) -> list[tuple[str, str, str]]:
    def round_trip(text: str) -> str:
        ids = tokenizer.encode(text, add_special_tokens=False, dropout=0.0, verbose=False)
        return str(tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    return [(kind, text, round_trip(text)) for kind, text in _LOSSES]


def credits_of(encoder: SWEEncoder, bundled: str | None) -> list[dict[str, str]]:
    """The sources of a bundled vocabulary. For a trained one, only those of our variant and emoji tables."""
    lines = read_text(catalog.bundled_folder() / "credits.tsv", "credits file").splitlines()
    families = ("all", encoder.vocabulary.rules.name)
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    sources = [source for source in rows if source.get("family", "all") in families]
    if bundled:
        return sources
    uses_our_tables = encoder.vocabulary.folds and has_bundled_emoji(encoder)
    return [source for source in sources if uses_our_tables and source["origin"].startswith("npm")]
