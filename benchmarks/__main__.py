"""Measure shapelab beside its peers, in one run, and print the tables of docs/benchmarks.md and docs/papers.md."""

import argparse
import re
from pathlib import Path

from . import calls, cleaning, groups, matching, models, outlines, retrieval, search, widgets

TABLES = {
    table.__name__: table
    for table in [
        *(search.real_search, search.filters, retrieval.retrieval, calls.archive),
        *(search.search, search.approximate, search.own_weights, search.free_start),
        *(calls.first_use, calls.calls, calls.shared_machine),
        *(models.experiment, models.claims, models.densities, models.completion, models.classification),
        *(
            outlines.images_to_cases,
            outlines.segmentation,
            outlines.erased_edge,
            outlines.reading,
            matching.starts,
            matching.sliding,
            cleaning.screening,
            cleaning.screening_cost,
            groups.false_positives,
            groups.hard_designs,
            groups.power,
            groups.planted_bump,
            groups.testing_cost,
            widgets.widgets,
        ),
    ]
}


def markdown(rows):
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", default=list(TABLES), help=f"any of: {', '.join(TABLES)}")
parser.add_argument("--data", type=Path, help="a folder of further .npz data sets: see docs/benchmarks.md")
parser.add_argument("--write", action="store_true", help="also put the tables into the docs")
arguments = parser.parse_args()
for name in arguments.tables:
    rows = list(TABLES[name](arguments.data))
    if not rows:  # its data are not there
        continue
    text = markdown(rows)
    print(f"## {name}\n\n{text}", flush=True)
    for page in (Path(__file__).parents[1] / "docs").glob("*.md") if arguments.write else ():
        page.write_text(
            re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*\n?", rf"\g<1>{text}\n", page.read_text("utf-8")), "utf-8"
        )
