"""The special tokens among a constructor's arguments, which come under many names."""

from typing import Any

from ..added.table import AddedTokens, content_of
from ..saved.settings import ROLES
from . import styles, versions


def take_special_tokens(options: dict[str, Any], added: AddedTokens, style: str) -> None:
    """Give every special token in `options` its id, and name them there as this version of transformers wants."""
    roles: dict[str, Any] = styles.default_roles(added.encoder.vocabulary, style)
    roles |= {role: options.pop(role) for role in ROLES if role in options}
    added.restore(options.pop("added_tokens_decoder", None) or {}, set(map(content_of, roles.values())))

    listed = list(options.pop("additional_special_tokens", None) or ())
    named = {name: options.pop(name) for name in sorted(options) if _is_named_token(name, options[name])}
    named |= options.pop("model_specific_special_tokens", None) or {}
    extra = options.pop("extra_special_tokens", None) or {}
    if isinstance(extra, dict):
        named |= extra
    else:
        listed += extra
    named = {name: token for name, token in named.items() if token}
    for token in (*filter(None, roles.values()), *listed, *named.values()):
        added.add(token, special=True)

    options |= {role: content_of(token) for role, token in roles.items() if token}
    listed = list(dict.fromkeys(map(content_of, listed)))
    options |= versions.extra_token_arguments(listed, {name: content_of(token) for name, token in named.items()})


def _is_named_token(name: str, value: object) -> bool:
    return name.endswith("_token") and isinstance(content_of(value), str)
