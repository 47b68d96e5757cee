import os

import pytest
from hypothesis import HealthCheck, settings

from support import write_tiny_files

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.pop("PYTHONUNBUFFERED", None)  # so that the commands buffer their output, as they do for users

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_files(tmp_path_factory):
    """Rule set -> (vocab.txt, emoji.json). Do not change the files."""
    return {
        name: write_tiny_files(tmp_path_factory.mktemp(name), name)
        for name in ("v1", "v2", "bundled", "extended", "lossless")
    }
