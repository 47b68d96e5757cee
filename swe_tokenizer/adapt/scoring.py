"""How well a model predicts text, in a unit that can be compared between tokenizers, and what it writes."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from transformers import PreTrainedTokenizerBase

if TYPE_CHECKING:
    from transformers import PreTrainedModel

from ..basics.checks import checked_texts

LONGEST_WINDOW = 1024  # tokens
CONTEXT = 10  # characters that our own scores leave out


def bits_per_character(
    model: "PreTrainedModel", tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], *, context: int = 0
) -> float:
    """Return how many bits a causal language model needs for a character of `texts`. Lower is better.

    Unlike the loss, this can be compared between models with different tokenizers, if these are lossless. Each text is
    scored alone, after the start token or, lacking one, the end token. A long text is cut every 1,024 tokens.

    With `context`, that many characters at the start of each text are read but not scored, so that the model does not
    pay for guessing the language. The context runs on to a space, if there is one before three times its length.

    >>> from transformers import AutoModelForCausalLM, AutoTokenizer
    >>> model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    >>> tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    >>> english = bits_per_character(model, tokenizer, ["It is a fine day today."])
    >>> english < bits_per_character(model, tokenizer, ["今日はいい天気です。"])
    True
    """
    import torch

    window = min(LONGEST_WINDOW, getattr(model.config, "max_position_embeddings", None) or LONGEST_WINDOW)
    was_training = model.training
    nats, characters = 0.0, 0
    try:
        model.eval()
        for text in checked_texts(texts, "texts"):
            split = max(text.find(" ", context, 3 * context), context)
            given = _context_ids(tokenizer, text[:split])
            ids = given + tokenizer.encode(text[split:], add_special_tokens=False, verbose=False)
            inputs = torch.tensor(ids[:-1], dtype=torch.long, device=model.device)
            labels = torch.tensor([-100] * (len(given) - 1) + ids[len(given) :], device=model.device)
            for start in range(0, len(inputs), window):
                with torch.no_grad():
                    logits = model(input_ids=inputs[None, start : start + window]).logits[0].float()
                nats += float(
                    torch.nn.functional.cross_entropy(logits, labels[start : start + window], reduction="sum")
                )
            characters += len(text[split:])
    finally:
        model.train(was_training)
    if not characters:
        raise ValueError(f"texts has nothing to score; give a text of more than {context} characters")
    return nats / math.log(2) / characters


def _context_ids(tokenizer: PreTrainedTokenizerBase, context: str) -> list[int]:
    """The ids that precede the scored ones. There is at least one, as nothing predicts a model's first input."""
    ids: list[int] = tokenizer.encode(context, add_special_tokens=False)
    if ids and tokenizer.encode("")[:1] != [tokenizer.bos_token_id]:
        return ids
    return [start_id(tokenizer), *ids]


def sample(
    model: "PreTrainedModel",
    tokenizer: PreTrainedTokenizerBase,
    prompts: list[list[int]],
    tokens: int,
    *,
    seed: int,
    top_k: int,
    below_id: int | None = None,
) -> list[list[int]]:
    """Continue each prompt, up to and with the end token. The model's own settings for generation are passed over."""
    import torch

    pad_id, width = start_id(tokenizer), max(map(len, prompts))
    ids = torch.tensor([[pad_id] * (width - len(prompt)) + prompt for prompt in prompts], device=model.device)
    mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts], device=model.device)
    tokens = min(tokens, (getattr(model.config, "max_position_embeddings", None) or LONGEST_WINDOW) - width)
    limit = below_id or len(tokenizer)

    def keep_below_limit(_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        scores[:, limit:] = -math.inf
        return scores

    plain = {"do_sample": True, "num_beams": 1, "temperature": 1.0, "top_p": 1.0, "repetition_penalty": 1.0}
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(seed)
        rows = model.generate(
            ids,
            attention_mask=mask,
            max_new_tokens=max(tokens, 1),
            top_k=top_k,
            use_cache=True,
            pad_token_id=pad_id,
            eos_token_id=tokenizer.eos_token_id,
            logits_processor=[keep_below_limit],
            **plain,
        )[:, width:].tolist()
    end_id = tokenizer.eos_token_id
    return [row[: row.index(end_id) + 1] if end_id in row else row for row in rows]


def start_id(tokenizer: PreTrainedTokenizerBase) -> int:
    """The token after which a model expects a new text."""
    for id_ in (tokenizer.bos_token_id, tokenizer.eos_token_id):
        if id_ is not None:
            return int(id_)
    raise ValueError("the tokenizer has neither a start token nor an end token; set its eos_token")
