"""Serve the query explorer as a page without code. One process answers every visitor, and there is no kernel."""

import argparse
import asyncio
import json
import sys
import webbrowser
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from tornado import web

import shapelab as sl

MOST_VISITORS = 200  # whose explorers are kept; the one that has been idle longest then starts afresh
MOST_BYTES = 2**20  # of a request: a long stroke has a few thousand


class Visitors(web.RequestHandler):
    """Applies a visitor's events, and answers with the frame."""

    mice = sl.datasets.mouse_vertebrae()
    explorers = OrderedDict()

    def post(self, visitor):
        explorers, known = self.explorers, visitor in self.explorers
        explorer = explorers[visitor] = explorers.pop(visitor, None) or sl.widgets.QueryExplorer(self.mice)
        if len(explorers) > MOST_VISITORS:
            explorers.popitem(last=False)[1].close()
        if self.request.body and known:
            explorer.answer(json.loads(self.request.body))
        forgotten = self.request.body and not known  # their events belong to a picture that is gone
        self.write(explorer.frame | ({"error": "The explorer had to start afresh."} if forgotten else {}))


async def serve(ip, port, browser):
    routes = [
        (r"/()", web.StaticFileHandler, {"path": Path(__file__).parent, "default_filename": "demo.html"}),
        (r"/(explorer\.js|explorer\.css)", web.StaticFileHandler, {"path": Path(sl.widgets.__file__).parent}),
        (r"/visitors/(\w{1,40})", Visitors),
    ]
    try:
        web.Application(routes).listen(port, ip, max_body_size=MOST_BYTES)
    except OSError as error:
        sys.exit(f"cannot listen on {ip}, port {port}: {error.strerror}. Choose another with --ip or --port")
    address = f"http://{ip}:{port}/"
    print(f"The explorer is at {address} Press Ctrl+C to stop.", flush=True)
    if browser:
        webbrowser.open(address)
    await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ip", "--host", default="127.0.0.1", help="0.0.0.0 lets in anyone who can reach this machine"
    )
    parser.add_argument("--port", type=int, default=8866)
    parser.add_argument("--no-browser", action="store_true")
    arguments = parser.parse_args()
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(arguments.ip, arguments.port, not arguments.no_browser))
