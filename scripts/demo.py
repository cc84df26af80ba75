"""Serve the query explorer on loopback, as a page without code. Further arguments go to Voilà."""

import os
import sys
from pathlib import Path

from voila.app import Voila

DEMO = Path(__file__).with_suffix("")

if __name__ == "__main__":
    os.environ["JUPYTER_PATH"] = str(DEMO)  # where the template is
    settings = [
        "--Voila.ip=127.0.0.1",
        "--template=offline",
        "--VoilaConfiguration.extension_denylist=jupyterlab-jupytext",
    ]
    Voila.launch_instance([str(DEMO / "explorer.ipynb"), *settings, *sys.argv[1:]])
