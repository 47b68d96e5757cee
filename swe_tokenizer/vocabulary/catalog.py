"""The vocabularies that have names: the bundled ones, and the original author's, which are fetched once."""

import hashlib
import os
from pathlib import Path

from ..basics.files import MAX_FILE_BYTES, write_atomically

EMOJI_FILE = "emoji.json"
DEFAULT = "swe-32k"
FOLDING = ("swe-32k", "swe-24k", "swe-16k", "swe-8k", "sce")
LOSSLESS = ("swe-lossless-64k", "swe-lossless-32k", "swe-lossless-16k")
BUNDLED = FOLDING + LOSSLESS

_HOST = "https://raw.githubusercontent.com"
_V2 = "tanreinama/Japanese-BPEEncoder_V2/c477d8b8b1cdecfe483ed8cdb8de2c250af74f7c"
_V1 = "tanreinama/Japanese-BPEEncoder/0a684acf78"
_GPTSAN = "tanreinama/GPTSAN/811146ab89"
_FILES = {  # name -> (repository and commit, SHA-256)
    "ja-swe32kfix.txt": (_V2, "7dd35f00f4419033395d0181f9e1cebd6188fae9fbdea7086a02d3f4b0500439"),
    "ja-swe32k.txt": (_V2, "c0a10ea131b21c852a2633169fffdc89a8ac4b9604862c23c96b3d7b2603dee9"),
    "ja-swe24k.txt": (_V2, "9238a3c07511c2c21edf70f786cd66cb18aec6e487351653da4bb6a12e6aae47"),
    "ja-swe16k.txt": (_V2, "c55fa905c01e40ca252ca10e743cabeb6c3d504c371ae7e38fd2d9855e4d7fe8"),
    "ja-swe8k.txt": (_V2, "5a568a0b4d844d22e702c1ca328c1b60ee703289657d077e65cfbdb6a93357b5"),
    "ja-sce.txt": (_V2, "5b83fa7e6b35ce6d89d734c56171c69d855eb2533a5684c9a7ff9f1bd076bd8b"),
    "ja-swe36k.txt": (_GPTSAN, "039a696c4f53e7902060f9240ecb9ff10e6e831ca6429faff1eaa4f2a16c45dd"),
    "ja-bpe.txt": (_V1, "89d4732745dfb91282ca4202f8b64c0fc25f090399030ca246e8866ffcc3c9e4"),
    "emoji.json": (_V2, "9f317e0456bf67a5d6b07b306a44def1ab166dfcc83b79b335b26217be0a6169"),
}
PUBLISHED = tuple(name.removesuffix(".txt") for name in _FILES if name.endswith(".txt"))


def bundled_folder() -> Path:
    """Where the bundled files are: inside an installed package, or beside it in a clone."""
    package = Path(__file__).parent.parent
    return package / "vocab" if (package / "vocab").is_dir() else package.parent / "vocab"


def bundled_files(name: str) -> tuple[Path, Path]:
    if name not in BUNDLED:
        other = f"; {name} is the original author's, so use SWEEncoder.published" if name in PUBLISHED else ""
        raise ValueError(f"no bundled vocabulary is named {name!r:.60}: choose from {', '.join(BUNDLED)}{other}")
    return bundled_folder() / f"{name}.txt", bundled_folder() / "emoji.json"


def published_files(name: str) -> tuple[Path, Path]:
    """Return the cached vocabulary and emoji files, fetching those that are absent."""
    if name not in PUBLISHED:
        raise ValueError(f"no published vocabulary is named {name!r:.60}: choose from {', '.join(PUBLISHED)}")
    return _cached(f"{name}.txt"), _cached("emoji.json")


def published_name(text: str) -> str | None:
    """Which published vocabulary has this content, if any."""
    forms = {hashlib.sha256((text + end).encode()).hexdigest() for end in ("", "\n")}
    return next((name for name in PUBLISHED if _FILES[f"{name}.txt"][1] in forms), None)


def _cache_folder() -> Path:
    if chosen := os.environ.get("SWE_TOKENIZER_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swe-tokenizer"


def _cached(file_name: str) -> Path:
    location, expected = _FILES[file_name]
    path = _cache_folder() / file_name
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == expected:
        return path

    import http.client
    import urllib.request

    url = f"{(os.environ.get('SWE_TOKENIZER_MIRROR') or _HOST).rstrip('/')}/{location}/{file_name}"
    damaged = f"{path} does not have the published SHA-256, and " if path.exists() else ""
    remedy = f"Download it elsewhere and put it, unchanged, at {path}"
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            content = response.read(MAX_FILE_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f"{damaged}{url} could not be fetched ({error}). {remedy}") from None
    if (found := hashlib.sha256(content).hexdigest()) != expected:
        raise OSError(f"{url} arrived with SHA-256 {found}, not {expected}, and was not kept. {remedy}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise OSError(f"{path} cannot be written ({error}); set SWE_TOKENIZER_CACHE to a writable folder") from None
    return path
