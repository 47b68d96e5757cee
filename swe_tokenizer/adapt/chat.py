"""Keeping a chat model's template, and the tokens that it is made of, through a switch."""

import copy

from transformers import PreTrainedModel, PreTrainedTokenizerBase

# A template may put a token together, as '<|' + role + '|>', so it is also tried on this.
_SAMPLE_CHATS = (
    [{"role": "user", "content": ""}, {"role": "assistant", "content": ""}, {"role": "user", "content": ""}],
    [{"role": "system", "content": ""}, {"role": "user", "content": ""}],
)


def carry_chat_template(
    model: PreTrainedModel, old_tokenizer: PreTrainedTokenizerBase, new_tokenizer: PreTrainedTokenizerBase
) -> None:
    """If only the old tokenizer has a chat template, make the new one write the same prompts and end them alike."""
    if new_tokenizer.chat_template or not old_tokenizer.chat_template:
        return
    used = template_tokens(old_tokenizer)
    stops = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
    stop_ids = stops if isinstance(stops, list) else [stops]
    for id_, token in sorted(old_tokenizer.added_tokens_decoder.items()):
        if token.content in used or (id_ in stop_ids and id_ != old_tokenizer.eos_token_id):
            new_tokenizer.add_tokens([copy.copy(token)], special_tokens=token.special)
    # A template may name these two by their roles, and servers take the end of an answer from the tokenizer.
    for role in ("bos_token", "eos_token"):
        if getattr(old_tokenizer, role) in used:
            new_tokenizer.add_special_tokens({role: getattr(old_tokenizer, role)})
    new_tokenizer.chat_template = copy.deepcopy(old_tokenizer.chat_template)
    if response_template := getattr(old_tokenizer, "response_template", None):
        new_tokenizer.response_template = copy.deepcopy(response_template)


def template_tokens(tokenizer: PreTrainedTokenizerBase) -> set[str]:
    """The added tokens that the tokenizer's chat templates can write."""
    templates = tokenizer.chat_template or {}
    texts = []
    for template in templates.values() if isinstance(templates, dict) else [templates]:
        texts += [template, *(_written(tokenizer, template, chat) for chat in _SAMPLE_CHATS)]
    return {token for token in tokenizer.get_added_vocab() if token.strip() and any(token in text for text in texts)}


def _written(tokenizer: PreTrainedTokenizerBase, template: str, chat: list[dict[str, str]]) -> str:
    try:
        return str(
            tokenizer.apply_chat_template(chat, chat_template=template, tokenize=False, add_generation_prompt=True)
        )
    except Exception:  # a template is a program, and may refuse a system message or ask for tools
        return ""
