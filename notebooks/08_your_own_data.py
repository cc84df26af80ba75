# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 8. Your own data
#
# Real files have missing points, a specimen that lay face down, two landmarks clicked in the wrong order,
# one clicked in the wrong place, and a record saved twice. None of these stops an analysis. They only make
# it wrong. This chapter goes from a file to results, and it runs on *your* file if you change one cell.

# %%
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from skimage.draw import polygon2mask

import shapelab as sl
from shapelab import plot
from shapelab.plot import COLORS

# %% [markdown]
# To have something to mend, we write a practice file into a temporary folder. It holds 12 points from each
# real mouse vertebra, with **five faults planted**.

# %%
folder = Path(tempfile.mkdtemp(prefix="shapelab-"))
mice = sl.datasets.mouse_vertebrae()[:, ::5]
faulty = mice.points.copy()
faulty[3, :, 0] *= -1
faulty[8, [2, 9]] = faulty[8, [9, 2]]
faulty[15, 4:6] = np.nan
faulty[21] = faulty[20]
faulty[40, 7] += [30, 45]
PRACTICE = folder / "practice.tps"
sl.write_tps(mice.replace(points=faulty), PRACTICE)
sl.write_table(mice.to_frame()[["id", "group"]], folder / "practice.csv")

# %% [markdown]
# ## The one cell to change
#
# `PATH` is a file or a folder of landmarks: TPS, NTS, CSV, Excel, MorphoJ text, XY text, `.pts`, StereoMorph,
# ImageJ, or the JSON or XML of an annotation tool. Write it as `"skulls.tps"`, or on Windows as
# `r"C:\data\skulls.tps"`. `TABLE` is a spreadsheet with a column `id`, or `None`. `GROUP` names the column that
# holds your groups, if there is one. Results are written to the folder `OUT`, which is a temporary one until you
# change it.

# %%
PATH = PRACTICE
TABLE = folder / "practice.csv" if PATH == PRACTICE else None
GROUP = "group"
OUT = folder

# %% [markdown]
# ## Read
#
# The reader follows the rules on the project's formats page. If they leave two ways to read a file, the
# error says why, and names the setting that settles it.
# `join` matches rows by id, and names any that it cannot match.

# %%
shapes = sl.read_landmarks(PATH)
shapes = shapes if TABLE is None else shapes.join(TABLE, on="id")
shapes

# %% [markdown]
# ## Screen
#
# Look first. A fault that is invisible in a table of numbers is often plain once the shapes are aligned.

# %%
plot.overlay(shapes).set_title("As read. A long line is a point far from its place")
plt.show()

# %% [markdown]
# `screen` makes the same inspection for each specimen. Its tests are simple. A specimen is *mirrored* if
# its mirror image is clearly nearer the mean. Two landmarks are *swapped* if both are out of place, and
# exchanging them puts them right. A curve is *reversed* if it fits when read backwards. A point is
# *misplaced* if it lies far from where the specimen's other points put it: real variation takes a point's
# neighbours along, and a slip of the hand does not.

# %%
report = sl.screen(shapes)
faults = ["incomplete", "mirrored", "duplicate", "outlier", "swapped", "reversed", "misplaced"]
flagged = report[report[faults].map(bool).any(axis=1)]
print(flagged[["id", *faults, "duplicate_of"]].head(20).fillna("").to_string(index=False))

# %% [markdown]
# ## Mend
#
# `screen` changes nothing, because only you can tell a fault from a finding. Where you can, go back to the
# images. Here we accept its word, and treat a misplaced point as missing.

# %%
points = shapes.points.copy()
points[report["mirrored"], :, 0] *= -1
for i, found in report.iterrows():
    for first, last in found["reversed"]:
        points[i, first : last + 1] = points[i, first : last + 1][::-1]
    for a, b in found["swapped"]:
        points[i, [a, b]] = points[i, [b, a]]
    points[i, list(found["misplaced"])] = np.nan

# %% [markdown]
# We drop duplicates, and specimens that have lost over half their points. We keep the outliers: being unusual
# is no reason to be left out.

# %%
m = shapes.shape[1]
keep = ~report["duplicate"] & (report["missing"] <= min(m // 2, m - 3))

# %% [markdown]
# `impute` estimates each missing point from the specimen's other points and from the other specimens. It
# lists what it filled in `meta["imputed"]`. Those points are estimates, and are more ordinary than real
# ones would be.

# %%
clean = sl.impute(shapes.replace(points=points)[keep])
print(f"{len(clean)} specimens; points filled: {clean.meta['imputed'].map(len).sum()}")
plot.overlay(clean).set_title("Mended and aligned")
plt.show()

# %% [markdown]
# ## Slide
#
# A point on a curve marks where the curve runs, but its place along the curve is arbitrary. If your file has
# curves, the reader has listed them in `curves`, and `slide` moves their points until they correspond, as in
# chapter 7. For the practice file we say so ourselves: every second point is a landmark, and the one between two
# landmarks may slide.

# %%
if PATH == PRACTICE:
    clean = clean.replace(curves=[[j, j + 1, (j + 2) % 12] for j in range(0, 12, 2)])
if clean.curves:
    before, clean = clean, sl.slide(clean)
    spreads = [sl.distance(each, sl.mean_shape(each)).mean() for each in (before, clean)]
    print("mean distance from the mean: {:.3f} before, {:.3f} after".format(*spreads))

# %% [markdown]
# ## Describe
#
# The morphospace of chapter 2 shows how the specimens vary. A **deformation grid** shows what a difference
# means. It lays squared paper under the mean, and bends the paper as smoothly as it can to carry the mean's
# points onto another shape's. Whether the groups really differ is the question of chapter 9.

# %%
grouped = {"color": GROUP, "regions": "hull"} if GROUP in clean.meta else {}
plot.morphospace(clean, **grouped).set_title("The morphospace")
plt.show()

# %%
space = sl.Morphospace(clean)
figure, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for ax, end in zip(axes, ["min", "max"]):
    extreme = space.shape_at([getattr(space.scores[:, 0], end)(), 0])
    plot.deformation_grid(space.mean, extreme, closed=False, y_down=clean.y_down, curves=clean.curves, ax=ax)
    ax.set_title(f"The {end}imum of PC 1, over the mean")
plt.show()

# %% [markdown]
# ## Search, and export
#
# Results are tables, with your ids and columns. `write_table` saves one as `.csv` or `.xlsx`. Alignment takes
# size out of the coordinates, so we put the centroid size beside them. The TPS file reads back whole, and opens in
# other programs.

# %%
neighbours = sl.ShapeIndex().fit(clean).query(clean, k=min(3, len(clean))).to_frame()
print(neighbours[["query", "rank", "id", "distance"]].head(6).round(3).to_string(index=False))

# %%
Path(OUT).mkdir(parents=True, exist_ok=True)
sized = clean.meta.assign(centroid_size=sl.centroid_size(clean))
sl.write_table(sl.align(clean).replace(meta=sized), Path(OUT) / "shapelab-aligned.xlsx")
sl.write_table(neighbours, Path(OUT) / "shapelab-neighbours.csv")
sl.write_tps(clean, Path(OUT) / "shapelab-clean.tps")
assert np.allclose(sl.read_landmarks(Path(OUT) / "shapelab-clean.tps"), clean)

# %% [markdown]
# If your files are on another computer than this notebook, upload them here.
#
# **Try:** choose a file of your own, or several masks at once, with any table of their groups.
#
# **Notice:** the line under the gallery reports what screening found.

# %%
explorer = sl.widgets.UploadExplorer(clean)
explorer

# %% [markdown]
# The `UploadExplorer` keeps what it read. To work through this chapter with it, put `shapes =
# explorer.uploaded` in the cell under "Read", and run on from there.

# %%
print(explorer.uploaded)

# %% [markdown]
# ## Outlines from masks
#
# Many objects have no landmarks, only an outline, often saved as a black and white **mask**. We make a
# folder of twelve from the silhouettes, with a subfolder for each kind. `read_outlines` traces each mask,
# and spaces its points evenly. A mask with several objects is refused until you say which you want, with
# `objects="largest"` or `objects="all"`.

# %%
silhouettes = sl.datasets.silhouettes()
for kind, first in {"bone": 0, "heart": 60, "apple": 100}.items():
    (folder / "masks" / kind).mkdir(parents=True)
    for i in range(4):
        points = silhouettes[first + i] - silhouettes[first + i].min(axis=0)
        mask = polygon2mask((220, 220), 10 + 200 * points[:, ::-1] / points.max())
        Image.fromarray(mask).save(folder / "masks" / kind / f"{kind}{i}.png")

# %%
outlines = sl.read_outlines(folder / "masks")
plot.gallery(outlines, labels="folder", columns=6).set_title("Traced from masks, and labelled by subfolder")
plt.show()

# %% [markdown]
# An outline has no natural first point, and chapter 1 showed what a wrong start does to the distance. Such
# a sample is marked `free_start`, and its distance is the least over *all* starts, between the points too.
# One outline of it remembers that, and so does a mean, or samples put together with `sl.concatenate`.
#
# This is cheap, thanks to the Fourier transform. Moving the start by an angle $t$ multiplies coefficient
# $k$ by $e^{ikt}$. So the inner products for all starts are one inverse transform, and padding it with
# zeros fills in the starts between points.

# %%
m = outlines.shape[1]
A, B = sl.preshape([outlines[8], np.roll(outlines[9], 40, axis=0)])
product = np.zeros(32 * m, complex)
product[np.fft.fftfreq(m, 1 / m).astype(int)] = np.fft.fft(A).conj() * np.fft.fft(B)
by_start = np.sqrt(1 - np.abs(32 * np.fft.ifft(product)) ** 2)
assert np.isclose(by_start.min(), sl.distance(A, B, free_start=True), atol=1e-3)

# %%
figure, ax = plt.subplots(figsize=(7, 2.8), layout="constrained")
ax.plot(np.arange(32 * m) / 32, by_start, color=COLORS["match"])
ax.plot(by_start.argmin() / 32, by_start.min(), "o", color=COLORS["query"])
ax.set(
    xlabel="start of the second outline",
    ylabel="distance",
    title="Two hearts are alike from one start only",
    ylim=0,
)
plt.show()

# %% [markdown]
# The *sizes* of the Fourier coefficients change with neither the start nor the rotation, and the distance
# between them never overstates the true one. That is a lower bound, so the tree of chapter 4 searches
# outlines exactly, too.
#
# **Try:** draw a heart, a bone or a fish, from any point and in either direction.
#
# **Notice:** proportions count for more than details. A long, thin drawing finds long, thin things.

# %%
sketch = sl.widgets.SketchExplorer(silhouettes)
sketch

# %% [markdown]
# The `SketchExplorer` keeps your drawing as `query`, and what it found as `hits`.

# %%
print(sketch.hits.ids[:3].tolist())

# %% [markdown]
# ## Parts of outlines
#
# A broken shell or a torn leaf has only part of an outline. Give the missing points the weight 0. With free
# starts, the weights belong to the query's points, and every other outline is slipped round beneath them. At
# start $s$, the fit is $\sum_j w_j \bar Q_j z_{j+s}$, and the centroid and size come from $\sum_j w_j^2 z_{j+s}$
# and $\sum_j w_j^2 |z_{j+s}|^2$. All three are correlations, so the Fourier transform again gives every start at
# once.

# %%
kept = np.arange(100) < 35
fragment = np.where(kept[:, None], np.roll(silhouettes.points[62], 60, axis=0), np.nan)
by_whole_starts = [
    sl.distance(fragment[kept], np.roll(silhouettes.points[61], -s, axis=0)[kept]) for s in range(100)
]
assert 0 <= min(by_whole_starts) - sl.distance(fragment, silhouettes[61], weights=kept) < 0.02
hits = sl.ShapeIndex().fit(silhouettes).query(fragment, k=5, weights=kept)
assert hits.indices[0] == 62 and hits.distances[0] < 1e-6

# %%
ax = plot.matches(fragment, silhouettes, hits, weights=kept)
ax.set_title("A third of a heart finds its own. But other things have such an arc too")
plt.show()

# %% [markdown]
# The part is still taken to be the same *share* of its outline, since it keeps its number of points.
#
# ## Which way up?
#
# A distance can try every start. A mean, a model or a test needs *one* numbering for the whole sample, which
# `correspond` gives by matching each outline to the mean. But a nearly symmetric outline fits almost as well half
# a turn out. Here are 60 **simulated** tiles, with corners that are a little off, lying within a few degrees of
# one another.

# %%
rng = np.random.default_rng(0)
corners = np.array([0, 3, 3 + 2j, 2j]) + rng.normal(0, 0.08, (60, 4, 2)) @ [1, 1j]
Z = sl.preshape(sl.resample(corners * np.exp(0.1j * rng.normal(size=(60, 1))), 64))
ways = np.array([Z, np.roll(Z, 32, axis=1)])  # the right numbering, and the one that is half a turn out
fits = np.vecdot(sl.preshape(sl.mean_shape(Z)), ways)
squares, turns = 2 - 2 * np.abs(fits), np.angle(fits)
print(f"by the fit alone, {np.mean(squares.argmin(axis=0)):.0%} are misnumbered")

# %% [markdown]
# How a tile lies would settle it. But in another sample the outlines may lie any way, and then pose would mislead us.
# So let the sample say how far pose can be trusted. Count the outlines that lie at about each turn, and choose the
# way with the greatest
#
# $$-\frac{d}{2} \cdot \frac{\text{gap}^2}{\text{the least gap}^2} + \log(1 + \text{the count at its turn}),$$
#
# where the gap is the partial distance from the mean, and the 1 lets an outline lie where no other does.
#
# This is Bayes's rule. The first term is a Gaussian log-likelihood, for outlines that differ in about $d = 6$ ways. The
# second is the prior. Count again, and repeat.

# %%
chosen, tiles = squares.argmin(axis=0), np.arange(60)
for _ in range(10):
    alike = np.exp((np.cos(turns[..., None] - turns[chosen, tiles]) - 1) / np.radians(20) ** 2)
    chosen = np.argmax(-3 * squares / squares.min(axis=0) + np.log(1 + alike.sum(axis=2)), axis=0)
print(f"with the count, {np.mean(chosen):.0%} are misnumbered")

# %% [markdown]
# A small majority has drawn the rest after it. If the tiles lay every way, the count would be the same at each
# turn, and the fit would decide. Brains are asymmetric enough for that to do, and tiles are not. So where pose
# decides, `screen` marks the outline `ambiguous`, and `correspond` warns if there are many.

# %%
with warnings.catch_warnings(record=True, action="always") as told:
    matched = sl.correspond(np.array([np.roll(z, rng.integers(64)) for z in Z]), to=sl.mean_shape(Z))
assert np.mean(np.abs(matched[:, 0] @ [1, 1j] - ways[chosen, tiles, 0]) < 0.05) > 0.95
print(told[0].message)

# %% [markdown]
# ## Where it fails
#
# Even spacing is only a guess at correspondence. If one outline has a deep notch, the notch uses up points,
# and all those after it slip along. `slide` mends much of that. And nothing in a tile's outline can tell that it was
# photographed upside down. If you can place landmarks, use them as anchors, as in chapter 5.
#
# ## Exercises
#
# These use the practice data.
#
# **1.** How much harm does one mirrored specimen do? Compare the share of the variance on PC 1 for the
# mice, with and without it.

# %% tags=["solution"]
with sl.widgets.solution():
    one_mirrored = np.concatenate([faulty[3:4], mice.points[4:]])
    print([f"{sl.Morphospace(x).shares[0]:.0%}" for x in (mice[4:], one_mirrored)])
    # The leading component no longer describes the mice. It describes the mistake.

# %% [markdown]
# **2.** Hide one landmark in every mouse, so that none is complete, and impute them. Does that beat putting
# each at its place in the mean?

# %% tags=["solution"]
with sl.widgets.solution():
    truth = sl.align(mice).points
    hidden = np.arange(76)[:, None] % 12 == np.arange(12)
    imputed = sl.impute(np.where(hidden[..., None], np.nan, truth))
    ours, plain = (
        np.linalg.norm(guess - truth, axis=2)[hidden].mean() for guess in (imputed, truth.mean(axis=0))
    )
    assert ours < plain

# %% [markdown]
# **3.** How often is a silhouette's nearest neighbour of its own class? Compare fixed starts, free starts,
# and free starts with mirror images.

# %% tags=["solution"]
with sl.widgets.solution():
    label = silhouettes.meta["label"].to_numpy()
    for free_start, reflect in [(False, False), (True, False), (True, True)]:
        hits = sl.ShapeIndex(free_start=free_start, reflect=reflect).fit(silhouettes).query(silhouettes, k=2)
        print(
            f"free_start={free_start}, reflect={reflect}: {np.mean(label[hits.indices[:, 1]] == label):.0%}"
        )

# %% [markdown]
# ## Reading
#
# In the library, `shapelab/io` has the readers and writers, and `cleaning/screening.py` and `cleaning/imputation.py`
# have `screen` and `impute`. The search over starts is `kendall/fourier.py`,
# and `kendall/parts.py` with weights. `kendall/starts.py` has the rule for a whole sample.
#
# The project's formats page gives the rules for each kind of file, and the limits. The silhouettes are from
# the MPEG-7 CE-Shape-1 set.
