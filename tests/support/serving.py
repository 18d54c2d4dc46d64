"""`crowdwise serve` as a process of its own, on loopback."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2


@contextmanager
def serving(*arguments, **environment):
    """Yield the server's root URL, and its process."""
    command = [sys.executable, "-m", "crowdwise", "serve", "--port", "0", *map(str, arguments)]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )
    try:
        said = process.stderr.readline()
        url = re.search(r"http://[\d.]+:\d+", said)
        assert url, said + process.stderr.read()
        while not httpx2.get(f"{url[0]}/healthz", timeout=60).is_success:
            time.sleep(0.05)
        yield url[0], process
    finally:
        process.kill()
        process.communicate()
