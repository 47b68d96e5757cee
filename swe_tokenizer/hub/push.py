"""Publishing a tokenizer and its card to the Hugging Face Hub, in one commit."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from json import JSONDecodeError
from typing import Any, NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from transformers import PreTrainedTokenizerBase

from ..basics.files import is_full_disk
from ..saved import SavedFolder, layout
from .cards import make_card
from .fit import check_fit
from .repository import Repository, read_repository

CARD_FILE = "README.md"
_LOG_IN = "run `hf auth login`, or set HF_TOKEN, with a write token from https://huggingface.co/settings/tokens"


class Pushed(NamedTuple):
    commit: Any  # huggingface_hub's CommitInfo, which is also the commit's URL
    files: dict[str, bytes]
    removed: list[str]

    @property
    def removal_note(self) -> str:
        return (
            f"Removed {', '.join(self.removed)}, which belonged to the earlier tokenizer and would be loaded with or "
            "in place of this one. The repository's history keeps them."
        )


def files_to_push(
    tokenizer: PreTrainedTokenizerBase, saved: SavedFolder, repo_id: str, *, portable: bool, tags: Sequence[str] = ()
) -> dict[str, bytes]:
    """The files of a push to a new repository. `saved` is the tokenizer as a folder."""
    _check_name(repo_id)
    card = make_card(tokenizer, repo_id, portable=portable, tags=tags)
    return {CARD_FILE: card.encode(), **saved.files()}


def push(
    tokenizer: PreTrainedTokenizerBase,
    saved: SavedFolder,
    repo_id: str,
    *,
    portable: bool = True,
    force: bool = False,
    private: bool | None = None,
    token: str | bool | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    tags: Sequence[str] | None = None,
) -> Pushed:
    """See `SWETokenizerBase.push_to_hub`."""
    _check_name(repo_id)
    secret = _find_token(token=token)
    tags = [tags] if isinstance(tags, str) else tags or ()
    api = HfApi(token=secret)

    with _explained(repo_id, secret, "Nothing was pushed"):
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        is_exposed = bool(private) and _is_public(api, repo_id)
        repository = read_repository(api, repo_id, revision)
    if is_exposed:
        raise ValueError(
            f"{repo_id} exists and is public, so nothing was pushed; "
            "make it private in its settings, or choose another name"
        )
    if not force:
        check_fit(tokenizer, saved, repository)

    files, removed = _changes(saved, repository)
    if CARD_FILE not in repository.files:  # only now is the owner's name known
        files = {CARD_FILE: make_card(tokenizer, repo_id, portable=portable, tags=tags).encode(), **files}
    elif tags:
        warnings.warn(f"{repo_id} keeps its {CARD_FILE}, so add the tags there yourself", stacklevel=3)
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, content) for name, content in files.items()),
        *map(CommitOperationDelete, removed),
    ]
    with _explained(repo_id, secret, "The repository has all of the push or none of it"):
        if revision and repository.revision != revision:
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        commit = api.create_commit(
            repo_id,
            operations,
            commit_message=commit_message or "Upload tokenizer",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )
    return Pushed(commit, files, removed)


def _changes(saved: SavedFolder, repository: Repository) -> tuple[dict[str, bytes], list[str]]:
    """Return the files to write and the names to remove.

    The repository's chat templates stay, unless they were written for another vocabulary. Then they are set aside.
    """
    old = repository.tokenizer
    keeps_templates = not repository.has_tokenizer or saved.keeps_vocabulary_of(old)
    if "chat_template" in saved.settings:  # loaders would take a template's file in place of this setting
        keeps_templates = False
    if keeps_templates and old and "chat_template" in old.settings and not saved.templates:
        saved = replace(saved, settings=saved.settings | {"chat_template": old.settings["chat_template"]})

    files = saved.files()
    earlier = [name for name in repository.files if name not in files]
    removed = [name for name in earlier if layout.is_superseded(name) or layout.is_foreign(name)]
    for name, template in repository.templates.items():
        if not keeps_templates and name not in files:
            files[layout.backup_name(name, repository.files)] = template
            removed.append(name)
    return files, sorted(removed)


def _check_name(repo_id: str) -> None:
    if not isinstance(repo_id, str):
        raise TypeError(
            f"the repository's name must be a str such as 'user/my-tokenizer', not {type(repo_id).__name__}"
        )
    if re.search("hf_[A-Za-z0-9]{30}", repo_id):
        raise ValueError("that looks like an access token; give the repository's name, such as user/my-tokenizer")
    try:
        validate_repo_id(repo_id)
        is_valid = re.fullmatch(r"[\w./-]+", repo_id, re.ASCII) is not None  # the client lets kanji through
    except HFValidationError:
        is_valid = False
    if not is_valid:
        raise ValueError(
            f"{repo_id!r:.120} is not a repository name. Write NAME or OWNER/NAME, such as user/my-tokenizer: up to 96 "
            "ASCII letters, digits, '_', '-' and '.', with no '--', '..' or final '.git', and no '-' or '.' at an end"
        )


def _find_token(*, token: str | bool | None) -> str:
    secret = token.strip() if isinstance(token, str) else None if token is False else get_token()
    if not secret:
        raise PermissionError(f"pushing needs a Hugging Face token, and none was found; {_LOG_IN}")
    if not re.fullmatch("[!-~]+", secret):  # the HTTP library's own complaint would quote it
        raise PermissionError(f"the Hugging Face token holds a space or a character that no token has; {_LOG_IN}")
    return secret


def _is_public(api: HfApi, repo_id: str) -> bool:
    """`private` only applies to a repository that is being created."""
    return api.repo_info(repo_id).private is False


@contextmanager
def _explained(repo_id: str, secret: str, outcome: str) -> Iterator[None]:
    """Turn what the client raises into one line with a remedy. Its errors differ by version and may quote the token."""
    try:
        yield
    except Exception as error:
        if is_full_disk(error):
            raise
        # The client turns the Hub's refusal of a card into a ValueError, and keeps the answer only as its cause.
        response = getattr(error, "response", getattr(error.__cause__, "response", None))
        status = getattr(response, "status_code", None)
        said = str(getattr(error, "server_message", None) or error).replace(secret, "***")
        detail = f"{f'HTTP {status}' if status else type(error).__name__}: {' '.join(said.split()):.200}"
        if status in (401, 403):
            problem = "did not accept the token" if status == 401 else f"does not let this token write to {repo_id}"
            raise PermissionError(f"the Hub {problem} ({detail}). Check the owner's name, or {_LOG_IN}") from None
        if constants.HF_HUB_OFFLINE:
            remedy = "unset HF_HUB_OFFLINE and push again"
        elif isinstance(error, ValueError) and status == 400:
            remedy = f"the Hub rejects the metadata of {CARD_FILE}, so change the tags that it names and push again"
        elif isinstance(error, ValueError | TypeError) and not isinstance(error, JSONDecodeError):
            remedy = "correct that argument and push again"
        elif status == 404:
            remedy = "check the names of the owner and the revision"
        elif (status or 500) < 500 and status not in (408, 429):
            remedy = "mend what the Hub names and push again"
        else:
            remedy = "check the connection, or wait a little, and push again"
        raise OSError(f"the push to {repo_id} failed ({detail}). {outcome}; {remedy}") from None
