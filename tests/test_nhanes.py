"""The download, from a server of our own with small invented tables; and the real tables, where they are at hand."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from has_nhanes import has_nhanes

import shapelab as sl
from shapelab.datasets import real

LANDMARKS = [f"DXX{place}{axis}" for place in ("SP", "SM", "SA", "IA", "IM", "IP") for axis in "XY"]
POINTS = [f"DXXPT{j}{axis}" for j in range(95) for axis in "XY"]


class Server(ThreadingHTTPServer):
    def finish_request(self, *args):
        self.requests += 1
        super().finish_request(*args)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Person 1 has every vertebra. Person 2 has no grades, and person 3 lacks a point. Point j is at (j, −j)."""
    (served := tmp_path / "served").mkdir()
    values = np.r_[np.zeros(15), np.arange(93).repeat(2) * np.tile([1, -1], 93), np.nan]
    for level in real.LEVELS:
        table = pd.DataFrame([values] * 3, columns=LANDMARKS + POINTS).assign(
            SEQN=[1, 2, 3], DXXSQSCR=[2, None, 0]
        )
        table.iloc[2, 15] = np.nan
        table.to_csv(served / f"DXX{level}_H.csv.xz", index=False)
    people = pd.DataFrame({"SEQN": [3, 2, 1], "RIAGENDR": [1, 1, 2], "RIDAGEYR": [40, 50, 60]})
    people.to_csv(served / "DEMO_H.csv.xz", index=False)
    server = Server(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    server.requests, server.served, server.cache = 0, served, tmp_path / "cache" / "nhanes"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in served.iterdir()}
    assert hashes.keys() == real.NHANES_HASHES.keys()
    monkeypatch.setattr(real, "NHANES_HASHES", hashes)
    monkeypatch.setattr(real, "NHANES_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("SHAPELAB_DATA", str(server.cache.parent))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_the_tables_are_fetched_once_and_read_past_their_shifted_names(server):
    shapes = sl.datasets.fetch_nhanes()
    assert shapes.shape == (13, 52, 2) and shapes.ids[0] == "1-T4" and shapes.closed and shapes.y_down
    assert shapes[0][:3].tolist() == [[11, -11], [80, -80], [81, -81]] and shapes[0][-1, 0] == 57
    assert shapes.meta.iloc[-1].tolist() == [1, "L4", 2, 60, "female"]
    sl.datasets.fetch_nhanes()
    assert server.requests == 14


def test_a_damaged_file_is_fetched_again(server):
    before = sl.datasets.fetch_nhanes()
    path = server.cache / "DXXT7_H.csv.xz"
    path.write_bytes(path.read_bytes()[:100])
    assert np.array_equal(sl.datasets.fetch_nhanes(), before) and server.requests == 15


def test_half_a_download_is_never_kept(server):
    path = server.served / "DXXT7_H.csv.xz"
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(OSError, match="DXXT7_H.csv.xz is missing or damaged"):
        sl.datasets.fetch_nhanes()
    assert len(list(server.cache.iterdir())) == 4


def test_without_a_network_the_error_says_which_files_to_put_where(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError) as error:
        sl.datasets.fetch_nhanes()
    assert all(text in str(error.value) for text in [*real.NHANES_HASHES, real.NHANES_URL, str(server.cache)])


@pytest.mark.skipif(not has_nhanes(), reason="the NHANES files are not at hand")
def test_the_real_tables():
    shapes = sl.datasets.fetch_nhanes()
    assert shapes.shape == (42066, 52, 2) and shapes.meta["subject"].nunique() == 3321
    assert np.bincount(shapes.meta["grade"]).tolist() == [41670, 292, 79, 25]
    assert np.median(sl.distance(shapes, sl.mean_shape(shapes))) < 0.1
