"""Running code in a new Python process."""

import os
import subprocess
import sys


def run(code, **environment):
    """What the code prints, on either stream."""
    done = subprocess.run(
        [sys.executable, "-u", "-c", code],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout.strip()
