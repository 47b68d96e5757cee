"""The model card of a grafted model."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import ModelCard, ModelCardData

from ..encoder import SWEEncoder
from ..saved.recovery import bundled_name
from .cards import code, credits_of, plain

_STATE_START, _STATE_END = "<!-- state of training -->", "<!-- end of state of training -->"
_TEMPLATE = Path(__file__).with_name("graft_template.md")
_INHERITED = ("license", "extra_gated", "pipeline_tag")  # how the keys start


class GraftSummary(NamedTuple):
    source: str  # the host's name on the Hub, or its folder
    has_model: bool
    old_size: int
    new_size: int
    before: float  # characters per token
    after: float
    is_sample: bool  # whether those are for our few sentences, and not for the user's text
    keeps_chinese: bool
    refused_words: list[str]
    left_out: list[str]  # files of the host


def make_graft_card(summary: GraftSummary, encoder: SWEEncoder, *, host_card: Path | None) -> str:
    """Return the README.md of a grafted folder. It takes its licence and languages from the host's card."""
    inherited = _metadata_of(host_card)
    languages = inherited.get("language") or []
    metadata = ModelCardData(
        language=list(dict.fromkeys([*(languages if isinstance(languages, list) else [languages]), "ja"])),
        library_name="transformers",
        tags=["japanese", "swe-tokenizer", "graft"],
        **{key: value for key, value in inherited.items() if value and key.startswith(_INHERITED)},
    )
    is_folder = os.path.isdir(summary.source)
    if not is_folder:
        metadata.base_model = summary.source
    bundled = bundled_name(encoder)
    card = ModelCard.from_template(
        metadata,
        str(_TEMPLATE),
        plain=plain,
        code=code,
        summary=summary,
        host=Path(summary.source).resolve().name if is_folder else summary.source,  # a card may be published
        licence=str(inherited.get("license_name") or inherited.get("license") or ""),
        bundled=bundled,
        checksum=encoder.vocabulary_checksum,
        credits=credits_of(encoder, bundled),
    )
    return str(card.content)


def with_scores(card: Path | None, title: str, scores: str) -> str:
    """Return the card of an adapted model: a graft's, with `scores` in place of what it said of the model's state."""
    text = card.read_text("utf-8-sig", "replace") if card else f"# {plain(title)}\n"
    before, found, rest = text.partition(_STATE_START)
    after = rest.partition(_STATE_END)[2] if found else "\n"
    # Release 0.3.0 did not mark those sentences.
    before = re.sub(r"\*\*The model needs training on Japanese\.\*\*.*\n|追加したトークンは未学習のため.*", "", before)
    return f"{before.rstrip()}\n\n{_STATE_START}\n{scores}\n{_STATE_END}{after}"


def _metadata_of(card: Path | None) -> dict[str, Any]:
    """A host's card that cannot be read is no reason to lose the graft."""
    if card is None:
        return {}
    try:
        return vars(ModelCard(card.read_text("utf-8-sig", "replace"), ignore_metadata_errors=True).data)
    except Exception:  # the YAML library's errors have no narrower base that we import
        return {}
