"""`swe-tokenizer playground`."""

import os
import socket
from importlib import metadata

import click

from ..vocabulary import catalog

_HOST = "127.0.0.1"


@click.command()
@click.option(
    "--vocab",
    "vocabs",
    multiple=True,
    metavar="NAME|PATH",
    help="Offer this tokenizer beside ours. It is any that `evaluate` takes. Repeat it for several.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=7860, show_default=True, help="The port to listen on.")
def command(*, vocabs: tuple[str, ...], port: int) -> None:
    """Compare tokenizers in your browser, as you type.

    The page is served to this computer alone, and works offline.

    \b
    swe-tokenizer playground --vocab openai-community/gpt2
    """
    _check_gradio()
    _check_port(port)
    from ..view.comparison import DEFAULT_TOKENIZERS, load_named

    tokenizers = load_named(list(dict.fromkeys([*catalog.BUNDLED, *vocabs])))
    from ..view.playground import serve  # last, because Gradio takes seconds to import

    os.environ["no_proxy"] = _HOST  # Gradio requests its own page, and gives up if a company's proxy answers
    os.environ["GRADIO_RUN_HISTORY"] = "False"  # or the browser would store all that is typed
    page = serve(tokenizers, list(dict.fromkeys([*DEFAULT_TOKENIZERS, *vocabs])), _HOST, port)
    click.echo(f"The playground is at http://{_HOST}:{port} until you press Ctrl+C.")
    page.block_thread()


def _check_gradio() -> None:
    try:
        major, minor = map(int, metadata.version("gradio").split(".")[:2])
    except metadata.PackageNotFoundError:
        major = minor = 0
    if (major, minor) < (6, 17):
        raise click.ClickException(
            "the playground needs Gradio 6.17 or later; install the playground extra, or run pip install -U gradio"
        )


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise click.ClickException(f"port {port} is taken or not allowed; choose another with --port") from None
