"""Encode ./in into ./shards with a datatrove executor: run_pipeline.py local|ray VOCABULARY OPTIONS."""

import json
import os
import sys
import tempfile
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor, RayPipelineExecutor
from datatrove.pipeline.readers import JsonlReader

from swe_tokenizer.corpus.datatrove import SWEShardWriter
from swe_tokenizer.saved import load_encoder


def run_on_ray(pipeline, home):
    # With clusters on, Ray swaps 127.0.0.1 for the address that routes to a public DNS server.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Without this file it asks the clouds' metadata servers where it is, even with statistics off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ["HOME"] = os.environ["TMPDIR"] = home
    import ray

    ray.init(
        address="local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
        _temp_dir=home,
    )
    try:
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        RayPipelineExecutor(pipeline, tasks=3, workers=2, logging_dir="logs", mem_per_cpu_gb=0.25).run()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    executor, vocabulary, options = sys.argv[1:]
    pipeline = [JsonlReader("in"), SWEShardWriter("shards", load_encoder(vocabulary), **json.loads(options))]
    if executor == "local":
        LocalPipelineExecutor(pipeline, tasks=3, workers=2, logging_dir="logs").run()
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short, for Ray's socket paths
            run_on_ray(pipeline, home)
