"""Rewrite tests/data/r_shapes.json with distances and means from R's `shapes` (Debian: r-cran-shapes)."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from shapelab import datasets

HERE = Path(__file__).parent


def reference(points):
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "points"), Path(folder, "answer")
        np.savetxt(given, points.reshape(len(points), -1))
        command = ["Rscript", HERE / "r_reference.R", given, answer]
        subprocess.run(command, check=True, env=os.environ | {"RGL_USE_NULL": "TRUE"})
        distances, mean = ([float(v) for v in line.split()] for line in answer.read_text().splitlines())
    return {"distances": distances, "mean": mean}


if __name__ == "__main__":
    names = ["mouse_vertebrae", "cortical_outlines", "mosquito_wings", "silhouettes"]
    values = {name: reference(getattr(datasets, name)().points) for name in names}
    (HERE.parent / "tests" / "data" / "r_shapes.json").write_text(json.dumps(values) + "\n")
