"""`swe-tokenizer push`."""

import click

from .common import clean_option, fold_options, printable, style_option, token_strings_option, vocab_options


@click.command(short_help="Publish a tokenizer and its card on the Hugging Face Hub.")
@click.argument("repo")
@vocab_options
@style_option
@clean_option
@fold_options
@token_strings_option
@click.option("--private", is_flag=True, help="Create the repository as private, and refuse one that is public.")
@click.option("--force", is_flag=True, help="Push even if the repository's model was made for another tokenizer.")
@click.option("--dry-run", is_flag=True, help="List the files, and print the card. Needs no token, and sends nothing.")
def command(
    *,
    repo: str,
    vocab: str,
    emoji: str | None,
    style: str | None,
    clean: bool | None,
    folds: dict[str, bool],
    token_strings: str | None,
    private: bool,
    force: bool,
    dry_run: bool,
) -> None:
    """Publish a tokenizer to REPO (NAME or OWNER/NAME) in one commit. It loads there without this package.

    A card is written unless the repository has a README.md. Of a saved folder only the tokenizer is sent, never
    the model. A push that would break the repository's model is refused. The token comes from `hf auth login`
    or HF_TOKEN.

    \b
    swe-tokenizer push user/swe-32k-bert --vocab swe-32k --style bert
    swe-tokenizer push user/my-tokenizer --vocab my-vocab.txt --private
    """
    from ..graft.record import holds_graft
    from ..hf.convert import load_tokenizer
    from ..hf.to_folder import to_repository
    from ..hub.push import CARD_FILE, files_to_push, push

    if holds_graft(vocab):
        raise ValueError(f"{vocab} holds a graft, which belongs with its model; send the whole folder with hf upload")
    tokenizer, _ = load_tokenizer(vocab, emoji, style=style, do_clean_text=clean, token_strings=token_strings, **folds)
    saved = to_repository(tokenizer)
    if dry_run:
        files = files_to_push(tokenizer, saved, repo, portable=True)
        _list(files)
        click.echo(f"\n{CARD_FILE}:\n")
        for line in files[CARD_FILE].decode().removesuffix("\n").split("\n"):
            click.echo(printable(line))
        click.echo(f"Nothing was sent. A push would leave out {CARD_FILE} if {repo} has one.", err=True)
        return
    pushed = push(tokenizer, saved, repo, force=force, private=private or None)
    _list(pushed.files)
    if pushed.removed:
        click.echo(printable(pushed.removal_note), err=True)
    if CARD_FILE not in pushed.files:
        click.echo(f"Kept the repository's {CARD_FILE}.", err=True)
    click.echo(printable(str(pushed.commit.commit_url)))


def _list(files: dict[str, bytes]) -> None:
    for name, content in files.items():
        click.echo(f"{len(content):>10,}  {printable(name)}")
