"""llama.cpp's programs and its converter, where .ci/serving-tools has installed them."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support import require

LOOPBACK = "127.0.0.1"


def _installed(variable):
    require(os.environ.get(variable), f"needs {variable}; see .ci/serving-tools")
    return Path(os.environ[variable])


def program(name):
    return _installed("SWE_TEST_LLAMA_BIN") / name


def converter_folder():
    return _installed("SWE_GGUF_CONVERTER")


def convert_unmodified(folder, output, *options):
    script = converter_folder() / "convert_hf_to_gguf.py"
    command = [sys.executable, script, folder, "--outfile", output, "--outtype", "f32", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def convert_vocabularies(folders):
    """Run the unmodified converter on each folder, which gets a vocab.gguf. One process saves importing torch anew."""
    program = """
import runpy, sys
script, *folders = sys.argv[1:]
sys.path.insert(0, script.rpartition("/")[0])
for folder in folders:
    sys.argv = [script, folder, "--vocab-only", "--outfile", folder + "/vocab.gguf"]
    runpy.run_path(script, run_name="__main__")
"""
    command = [sys.executable, "-c", program, converter_folder() / "convert_hf_to_gguf.py", *folders]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def tokenize(file, text, *options):
    """Return the ids that llama-tokenize gives, with whatever the file has it put around a text."""
    with tempfile.TemporaryDirectory() as folder:
        prompt = Path(folder, "prompt.txt")
        prompt.write_bytes(text.encode())
        command = [program("llama-tokenize"), "-m", file, "-f", prompt, "--ids", "--no-escape", *options]
        done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return json.loads(done.stdout)


def assert_same_ids(file, encoder, texts):
    """Compare on all the texts in one run, with an end token between them."""
    text = "<|endoftext|>".join(texts)
    found, wanted = tokenize(file, text), encoder.encode(text)
    at = next((at for at, (one, other) in enumerate(zip(found, wanted, strict=False)) if one != other), None)
    assert at is None, f"{found[at : at + 5]} for {wanted[at : at + 5]}, {encoder.decode(wanted[at : at + 5])!r}"
    assert len(found) == len(wanted)


@contextmanager
def server(file):
    """Run llama-server on the loopback address, and yield a function that posts JSON to it."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    command = [program("llama-server"), "-m", file, "--host", LOOPBACK, "--port", str(port), "--offline"]
    command += ["--threads", "1", "--parallel", "1", "--flash-attn", "off", "-ctk", "f32", "-ctv", "f32"]
    log = Path(file).with_suffix(".log")

    def post(path, body):
        connection = http.client.HTTPConnection(LOOPBACK, port, timeout=60)
        try:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
        finally:
            connection.close()
        assert response.status == 200, answer
        return answer

    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + 120
            while f"listening on http://{LOOPBACK}:{port}" not in (said := log.read_text(errors="replace")):
                assert process.poll() is None and time.monotonic() < deadline, said[-2000:]
                time.sleep(0.05)
            yield post
        finally:
            process.kill()
