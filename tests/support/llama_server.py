"""llama.cpp's real server, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

import httpx2


@contextmanager
def llama_server(gguf, *, slots=4, context=2048, threads=2):
    """Yield the URL of a server with `context` tokens for each slot.

    The program is $LLAMA_SERVER, or else `llama-server` on the PATH.
    """
    program = shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))
    if program is None:
        raise RuntimeError("No llama-server. Install llama.cpp, or set LLAMA_SERVER to its path.")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "--model": gguf,
        "--host": "127.0.0.1",
        "--port": port,
        "--parallel": slots,
        "--ctx-size": slots * context,
        "--threads": threads,
    }
    command = [program, *(str(part) for option in options.items() for part in option)]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            if not _comes_up(server, f"http://127.0.0.1:{port}/health"):
                log.seek(0)
                raise RuntimeError(f"llama-server didn't start:\n{log.read().decode()[-2000:]}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def _comes_up(server, health, seconds=180):
    deadline = time.monotonic() + seconds
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if httpx2.get(health).is_success:
                return True
        except httpx2.TransportError:
            pass
        time.sleep(0.2)
    return False
