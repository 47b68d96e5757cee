"""What is refused before a model or a tokenizer is changed."""

from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..graft.record import graft_record
from ..hf.base import SWETokenizerBase
from ..saved.model import GRAFT_KEY, VOCABULARY_KEY, has_rows_for, id_count
from .parts import check_old_tokenizer, vocabulary_checksum


def check_arguments(model: PreTrainedModel, old_tokenizer: object, new_tokenizer: object) -> None:
    """Raise unless these are a model and two tokenizers of the kinds that a transfer takes."""
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ImportError(
            "changing a model's embeddings needs PyTorch: pip install 'swe-tokenizer[finetune]'"
        ) from None
    if not hasattr(model, "resize_token_embeddings"):
        raise TypeError(f"model must be a loaded transformers model, not {type(model).__name__}; use from_pretrained")
    if any(type(module).__module__.startswith("peft.") for module in model.modules()):
        raise TypeError(
            "the model has a PEFT adapter, and saving an adapter does not save the changes to its base model. Call "
            "this on the base model first, save that, and load it again for get_peft_model. To keep a trained adapter, "
            "pass model.merge_and_unload()"
        )
    if not isinstance(new_tokenizer, SWETokenizerBase) and graft_record(new_tokenizer) is None:
        raise TypeError(
            "new_tokenizer must be an SWETokenizer, an SWETokenizerFast or the result of graft_tokenizer, not "
            f"{type(new_tokenizer).__name__}. The order is (model, old_tokenizer, new_tokenizer); load a portable "
            "folder with SWETokenizer.from_pretrained"
        )
    check_old_tokenizer(old_tokenizer)
    if model.config.is_encoder_decoder or model.config.get_text_config() is not model.config:
        raise ValueError(
            f"{type(model).__name__} is made of several models; use an encoder such as BERT or a decoder such as GPT-2"
        )
    try:
        model.get_input_embeddings().weight  # noqa: B018
    except (NotImplementedError, AttributeError):
        raise ValueError(f"{type(model).__name__} has no token embeddings; use a model such as BERT or GPT-2") from None


def check_switch(
    model: PreTrainedModel, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: SWETokenizerBase
) -> None:
    """Raise unless the model goes with the old tokenizer, and can go with the new one."""
    recorded = getattr(model.config, VOCABULARY_KEY, None)
    if recorded == new_tokenizer.swe_encoder.vocabulary_checksum and recorded != vocabulary_checksum(old_tokenizer):
        raise ValueError("the model has already been transferred to new_tokenizer's vocabulary; use it as it is")
    _check_row_count(model, old_tokenizer, new_tokenizer)
    if (counter := position_counter(model)) and new_tokenizer.pad_token_id not in range(counter.padding_idx + 1):
        raise ValueError(
            f"{type(model).__name__} numbers its positions from the pad id, which must be at most "
            f"{counter.padding_idx} and is {new_tokenizer.pad_token_id}; use a bundled vocabulary, where it is 0"
        )
    if model.config.model_type == "prophetnet" and new_tokenizer.pad_token_id != model.config.pad_token_id:
        raise ValueError(
            f"{type(model).__name__} numbers its positions from the pad id, which must stay "
            f"{model.config.pad_token_id} and is {new_tokenizer.pad_token_id}; keep its own tokenizer"
        )


def stored_record(tokenizer: PreTrainedTokenizerBase) -> dict[str, Any] | None:
    """The tokenizer's latest graft, as a model's config names it."""
    record = graft_record(tokenizer)
    return None if record is None else record.stored()


def has_graft_rows(model: PreTrainedModel, grafted: PreTrainedTokenizerBase) -> bool:
    """Whether the model has been through a transfer to this very tokenizer."""
    is_recorded = getattr(model.config, GRAFT_KEY, None) == stored_record(grafted)
    return is_recorded and len(model.get_input_embeddings().weight) >= id_count(grafted)


def check_graft(model: PreTrainedModel, host: PreTrainedTokenizerBase, grafted: PreTrainedTokenizerBase) -> None:
    """Raise unless the model goes with the host, and `grafted` has all of the host's ids."""
    if has_graft_rows(model, grafted):
        raise ValueError("the model already has embeddings for this graft; use it as it is")
    if getattr(model.config, GRAFT_KEY, None) not in (None, stored_record(host)):
        raise ValueError("the model has embeddings for a graft; pass that grafted tokenizer as old_tokenizer")
    if not hasattr(host, "backend_tokenizer"):
        raise TypeError(f"old_tokenizer must be the host that graft_tokenizer was given, not {type(host).__name__}")
    if not host.get_vocab().items() <= grafted.get_vocab().items():
        raise ValueError(
            "new_tokenizer was not grafted on to old_tokenizer, or tokens were added to old_tokenizer since; "
            "call graft_tokenizer(old_tokenizer) again"
        )
    _check_row_count(model, host, grafted)


def _check_row_count(
    model: PreTrainedModel, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: PreTrainedTokenizerBase
) -> None:
    rows, ids = len(model.get_input_embeddings().weight), id_count(old_tokenizer)
    if not has_rows_for(rows, old_tokenizer):
        remedy = "pass the tokenizer that the model was trained with"
        if rows == len(new_tokenizer):
            remedy = "it already fits new_tokenizer, so if it has been transferred, use it as it is"
        raise ValueError(f"the model has {rows:,} embeddings, but old_tokenizer has {ids:,} ids; {remedy}")


def position_counter(model: PreTrainedModel) -> Any:
    """The embedding module of RoBERTa and its kin, whose first position is the pad id plus one."""
    module = getattr(model.base_model, "embeddings", None)
    has_offset = getattr(getattr(module, "position_embeddings", None), "padding_idx", None) is not None
    # MPNet counts from 1 whatever its config says.
    return module if has_offset and model.config.model_type != "mpnet" else None
