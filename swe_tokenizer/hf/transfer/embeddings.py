"""Giving a model one embedding for each id of a new tokenizer."""

import itertools
import warnings
from typing import TYPE_CHECKING, Any, TypeVar

from transformers import PreTrainedTokenizerBase
from transformers.tokenization_utils_base import LARGE_INTEGER

from ...basics.interrupts import interrupts_held
from ...saved.model import VOCABULARY_KEY, fits
from ..base import SWETokenizerBase
from .parts import Parts, Piece, check_old_tokenizer, find_pieces, id_count, vocabulary_checksum

if TYPE_CHECKING:
    from torch import Tensor

Model = TypeVar("Model")

# A token of several pieces is rarer than any of them: its output bias is lowered by this for each piece past the first.
_BIAS_PER_PIECE = 1.5
# How far the row of something new lies from the mean row, as a share of the old rows' own spread.
_NEW_ROW_SPREAD = 0.5

_ROLE_IDS = ("bos_token_id", "eos_token_id", "pad_token_id")
_OPTIONAL_ROLE_IDS = ("cls_token_id", "sep_token_id", "mask_token_id", "unk_token_id")
_ID_LISTS = ("suppress_tokens", "begin_suppress_tokens")
_ID_SEQUENCES = ("bad_words_ids", "force_words_ids", "forced_decoder_ids", "sequence_bias")


def transfer_embeddings(model: Model, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase) -> Model:
    """Give a pretrained encoder or decoder one embedding per id of `new_tokenizer`, in place, and return it.

    Each row starts as the mean of the rows of the old tokenizer's pieces for that token's text. Special tokens are
    matched by role and bytes by value. What the old tokenizer cannot write starts near the mean of all rows. The
    output head and its bias follow, tied or not, and so do the ids in the config and the generation config.

    If the new vocabulary extends the old one, the old rows are kept exactly. Otherwise the old embeddings are lost,
    and the model needs fine-tuning before use; `adapt_embeddings` loses less. The result does not depend on any seed.
    Call this before making an optimizer, and after adding tokens to `new_tokenizer`. If that has no
    `model_max_length`, it gets the old tokenizer's.
    """
    check_transfer(model, old_tokenizer, new_tokenizer)
    pieces = find_pieces(old_tokenizer, new_tokenizer)
    with interrupts_held():
        replace_embeddings(model, old_tokenizer, new_tokenizer, pieces)
    return model


def replace_embeddings(target: Any, old_tokenizer: Any, new_tokenizer: SWETokenizerBase, pieces: Parts) -> None:
    """Make each new id's row from the old rows that `pieces` lists for it, and bring the settings into line."""
    import torch

    used = id_count(old_tokenizer)
    with torch.no_grad():
        # Everything is computed before anything is changed, so that a failure leaves the model whole.
        weights = _vocabulary_weights(target)
        trained = {name: weight.requires_grad for name, weight in weights.items()}
        values = {name: _mix(weight[:used], pieces) for name, weight in weights.items()}
        target.resize_token_embeddings(len(pieces), mean_resizing=False)
        if "outer bias" in weights:  # resizing leaves it at its old size, or ties it so that saving drops the other
            _head_holder(target).bias = torch.nn.Parameter(weights["outer bias"].new_empty(len(pieces)))
        for name, weight in _vocabulary_weights(target).items():
            weight.copy_(values.get(name, values["input"])).requires_grad_(trained.get(name, trained["input"]))
        _move_padding(target, new_tokenizer.pad_token_id)

    # Where an old token is both a byte and a character, the character is what the new tokenizer will produce.
    bytes_first = [*new_tokenizer.byte_token_ids.values()]
    bytes_first += sorted(set(range(len(pieces))).difference(bytes_first))
    moved = {pieces[id_][0]: id_ for id_ in bytes_first if len(pieces[id_]) == 1}
    old_added, new_added = old_tokenizer.get_added_vocab(), new_tokenizer.get_added_vocab()
    namesakes = {id_: moved[id_] for token, id_ in old_added.items() if moved.get(id_, -1) == new_added.get(token)}
    _update_ids(target.config, new_tokenizer, moved, namesakes)
    if getattr(target, "generation_config", None) is not None:
        _update_ids(target.generation_config, new_tokenizer, moved, namesakes)
    setattr(target.config, VOCABULARY_KEY, new_tokenizer.swe_encoder.checksum)
    if getattr(target.config, "tokenizer_class", None):
        target.config.tokenizer_class = None
    if new_tokenizer.model_max_length > LARGE_INTEGER:  # how transformers says that there is no limit
        new_tokenizer.model_max_length = old_tokenizer.model_max_length


def check_transfer(model: Any, old_tokenizer: object, new_tokenizer: object) -> None:
    """Raise unless the model, which goes with the old tokenizer, can be moved to the new one."""
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ImportError(
            "changing a model's embeddings needs PyTorch: pip install 'swe-tokenizer[finetune]'"
        ) from None
    if not hasattr(model, "resize_token_embeddings"):
        raise TypeError(f"model must be a loaded transformers model, not {type(model).__name__}; use from_pretrained")
    if not isinstance(new_tokenizer, SWETokenizerBase):
        raise TypeError(
            f"new_tokenizer must be an SWETokenizer or SWETokenizerFast, not {type(new_tokenizer).__name__}. The order "
            "is (model, old_tokenizer, new_tokenizer); load a portable folder with SWETokenizer.from_pretrained"
        )
    check_old_tokenizer(old_tokenizer)
    if model.config.is_encoder_decoder or model.config.get_text_config() is not model.config:
        raise ValueError(
            f"{type(model).__name__} is made of several models; use an encoder such as BERT or a decoder such as GPT-2"
        )
    try:
        weights = _vocabulary_weights(model)
    except NotImplementedError:
        raise ValueError(f"{type(model).__name__} has no token embeddings; use a model such as BERT or GPT-2") from None
    if any(weight.is_meta or not weight.is_floating_point() for weight in weights.values()):
        raise ValueError(
            "the model's embeddings are offloaded or quantized; load it without device_map or quantization"
        )
    recorded = getattr(model.config, VOCABULARY_KEY, None)
    if recorded == new_tokenizer.swe_encoder.checksum and recorded != vocabulary_checksum(old_tokenizer):
        raise ValueError("the model has already been transferred to new_tokenizer's vocabulary; use it as it is")
    rows, needed = len(weights["input"]), id_count(old_tokenizer)
    if not fits(rows, needed):
        remedy = "pass the tokenizer that the model was trained with, without tokens added since"
        if rows == len(new_tokenizer):
            remedy = "it already fits new_tokenizer, so if it has been transferred, use it as it is"
        raise ValueError(f"the model has {rows:,} embeddings, but old_tokenizer has {needed:,} ids; {remedy}")
    if (counter := _position_counter(model)) and new_tokenizer.pad_token_id not in range(counter.padding_idx + 1):
        raise ValueError(
            f"{type(model).__name__} numbers its positions from the pad id, which must be at most "
            f"{counter.padding_idx} and is {new_tokenizer.pad_token_id}; use a bundled vocabulary, where it is 0"
        )


def _vocabulary_weights(model: Any) -> dict[str, "Tensor"]:
    """Each distinct parameter that has a row per token."""
    weights = {"input": model.get_input_embeddings().weight}
    if (head := model.get_output_embeddings()) is not None:
        if head.weight is not weights["input"]:
            weights["output"] = head.weight
        if getattr(head, "bias", None) is not None:
            weights["bias"] = head.bias
        # BERT's kin keep a second bias beside the head. Under transformers 5 it is distinct when the head is untied.
        outer = getattr(_head_holder(model), "bias", None)
        if outer is not None and outer is not weights.get("bias") and len(outer) == len(head.weight):
            weights["outer bias"] = outer
    return weights


def _head_holder(model: Any) -> Any:
    head = model.get_output_embeddings()
    return next(module for module in model.modules() if any(child is head for child in module.children()))


def _mix(old: "Tensor", pieces: Parts) -> "Tensor":
    """Return the mean of each token's pieces, for a matrix or a bias."""
    import torch

    rows = old.to("cpu", torch.float32).reshape(len(old), -1)
    flat = list(itertools.chain.from_iterable(pieces))
    names = {name: len(rows) + at for at, name in enumerate(dict.fromkeys(p for p in flat if isinstance(p, str)))}
    # Equal rows could not be told apart at first, so each new thing gets some noise of its own.
    noise = torch.randn(len(names), rows.shape[1], generator=torch.Generator().manual_seed(0))
    fresh = rows.mean(0) + noise * rows.std(0) * (_NEW_ROW_SPREAD if old.dim() > 1 else 0.0)
    counts = torch.tensor([len(found) for found in pieces])
    indices = torch.tensor([names[piece] if isinstance(piece, str) else piece for piece in flat])
    means = torch.nn.functional.embedding_bag(indices, torch.cat([rows, fresh]), counts.cumsum(0) - counts, mode="mean")
    return means if old.dim() > 1 else means[:, 0] - _BIAS_PER_PIECE * (counts - 1)


def _position_counter(model: Any) -> Any:
    """The embedding module of RoBERTa and its kin, whose first position is the pad id plus one."""
    module = getattr(model.base_model, "embeddings", None)
    has_offset = getattr(getattr(module, "position_embeddings", None), "padding_idx", None) is not None
    # MPNet counts from 1 whatever its config says.
    return module if has_offset and model.config.model_type != "mpnet" else None


def _move_padding(model: Any, pad_id: int | None) -> None:
    """Make the live model what its new config would build: the pad id's row, and no other, takes no gradient."""
    embeddings = model.get_input_embeddings()
    if getattr(embeddings, "padding_idx", None) is not None:
        embeddings.padding_idx = pad_id
    if counter := _position_counter(model):
        positions = counter.position_embeddings
        positions.weight.copy_(positions.weight.roll(pad_id - counter.padding_idx, 0))
        counter.padding_idx = positions.padding_idx = pad_id


def _update_ids(config: Any, tokenizer: SWETokenizerBase, moved: dict[Piece, int], namesakes: dict[int, int]) -> None:
    """Rewrite every setting that holds token ids. One whose token is gone is dropped, with a warning.

    `moved` gives the new id that has taken over an old id's row, and `namesakes` that of the same added token.
    """
    lost = []
    for name, value in {**dict.fromkeys(_ROLE_IDS), **vars(config)}.items():
        is_list = isinstance(value, list | tuple)
        old_ids = value if is_list else [value]
        if name == "eos_token_id":
            # A chat model stops at the end of a turn, which need not be the new tokenizer's end token.
            others = map(moved.get if len(old_ids) > 1 else namesakes.get, old_ids)
            stops = [id_ for id_ in dict.fromkeys([tokenizer.eos_token_id, *others]) if id_ is not None]
            new = stops if len(old_ids) > 1 or len(stops) > 1 else tokenizer.eos_token_id
        elif name in _ROLE_IDS or (name in _OPTIONAL_ROLE_IDS and value is not None):
            new = getattr(tokenizer, name)
        elif value is None or name.startswith("_"):
            continue
        elif name in _ID_SEQUENCES:
            new = None
            lost.append(name)
        elif name in _ID_LISTS or name.endswith(("_token_id", "_token_ids")):
            kept = [moved[id_] for id_ in old_ids if id_ in moved]
            new = (kept if is_list else kept[0]) if kept else None
            if len(kept) < len(old_ids):
                lost.append(name)
        else:
            continue
        setattr(config, name, new)
    if lost:
        warnings.warn(
            f"{type(config).__name__}: dropped old ids with no counterpart from {', '.join(lost)}; "
            "set these again with the new tokenizer's ids",
            stacklevel=4,
        )
