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
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image
from scipy.stats import permutation_test
from skimage.draw import polygon2mask
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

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
sl.write_tps(mice.replace(points=faulty), folder / "practice.tps")
sl.write_table(mice.to_frame()[["id", "group"]], folder / "practice.csv")

# %% [markdown]
# ## The one cell to change
#
# `PATH` is a file or a folder of landmarks: TPS, NTS, CSV, Excel, MorphoJ text, XY text, `.pts`,
# StereoMorph, ImageJ, or the JSON or XML of an annotation tool.
# `TABLE` is a spreadsheet with a column `id`, or `None`. `GROUP` names the column
# that holds your groups. Without such a column, the steps that need groups are skipped. Results are written
# to the folder `OUT`, which is a temporary one until you change it.

# %%
PATH = folder / "practice.tps"
TABLE = folder / "practice.csv" if PATH.parent == folder else None
GROUP = "group"
OUT = folder

# %% [markdown]
# ## Read
#
# The reader follows the rules on the project's formats page. If they leave two ways to read a file, the
# error says why, and names the
# setting that settles it. `join` matches rows by id, and names any that it cannot match.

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
# ## Describe
#
# The morphospace of chapter 2 shows how the specimens vary. A **deformation grid** shows what a difference
# means. It lays squared paper under the mean, and bends the paper as smoothly as it can to carry the mean's
# points onto another shape's.

# %%
groups = clean.meta.get(GROUP)
plot.morphospace(clean, color=None if groups is None else GROUP).set_title("The morphospace")
plt.show()

# %%
embedding = sl.ShapeEmbedding().fit(clean)
vectors, space = embedding.transform(clean), sl.Morphospace(clean)
figure, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for ax, end in zip(axes, ["min", "max"]):
    extreme = space.shape_at([getattr(space.scores[:, 0], end)(), 0])
    plot.deformation_grid(space.mean, extreme, closed=False, y_down=clean.y_down, ax=ax)
    ax.set_title(f"From the mean to the {end}imum of PC 1")
plt.show()

# %% [markdown]
# ## Do the groups differ?
#
# Take the share of the variance that a regression on the groups explains, $R^2$. Some share would appear by
# chance. To see how much, shuffle the specimens' labels 999 times. The $p$-value is the fraction of
# arrangements, the real one included, that explain at least as much. This **permutation test** needs no
# Gaussian, and works with more coordinates than specimens. It does assume that the specimens are
# independent.


# %%
def explained(predictors, vectors):
    basis = np.linalg.qr(predictors - predictors.mean(axis=0)).Q
    centred = vectors - vectors.mean(axis=0)

    def share(order):
        return np.sum((basis[order].T @ centred) ** 2) / np.sum(centred**2)

    options = {"permutation_type": "pairings", "alternative": "greater", "n_resamples": 999}
    test = permutation_test([np.arange(len(vectors))], share, rng=np.random.default_rng(0), **options)
    return f"R² = {test.statistic:.2f}, p = {test.pvalue:.3f}"


# %% [markdown]
# We use the groups that have at least five specimens.

# %%
usable = np.zeros(len(clean), bool) if groups is None else (groups.map(groups.value_counts()) >= 5).to_numpy()
compare = usable.any() and groups[usable].nunique() > 1
if compare:
    print(explained(pd.get_dummies(groups[usable], drop_first=True).to_numpy(float), vectors[usable]))

# %% [markdown]
# ## Does shape change with size?
#
# That is called **allometry**. Alignment removed size from the coordinates, but large animals may still be
# built differently. Regress the vectors on the logarithm of centroid size. This makes sense only if all
# specimens are in the same unit, and were not scaled beforehand.

# %%
log_size = np.log(sl.centroid_size(clean))[:, None]
slope = LinearRegression().fit(log_size, vectors).coef_[:, 0]
print(explained(log_size, vectors))

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.plot(log_size, vectors @ slope / np.linalg.norm(slope), ".", color=COLORS["match"])
left.set(xlabel="log centroid size", ylabel="shape, along the regression", title="Allometry")
smallest, largest = embedding.inverse_transform(np.outer([-0.5, 0.5], slope * np.ptp(log_size)))
plot.deformation_grid(smallest, largest, closed=False, y_down=clean.y_down, ax=right)
right.set_title("From the smallest to the largest")
plt.show()

# %% [markdown]
# ## Can shape predict the group?
#
# A difference can be significant and still too small to classify by. In a `Pipeline`, the embedding's mean
# is learnt afresh in each fold, so the held-out specimens play no part in it. (We did impute from the whole
# sample, but without the labels.)

# %%
if compare:
    pipeline = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    accuracy = cross_val_score(pipeline, clean[usable], groups[usable], cv=folds).mean()
    print(
        f"{accuracy:.0%} right; always guessing the largest group gets {groups[usable].value_counts(True).max():.0%}"
    )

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
sized = clean.meta.assign(centroid_size=sl.centroid_size(clean))
sl.write_table(sl.align(clean).replace(meta=sized), OUT / "shapelab-aligned.xlsx")
sl.write_table(neighbours, OUT / "shapelab-neighbours.csv")
sl.write_tps(clean, OUT / "shapelab-clean.tps")
assert np.allclose(sl.read_landmarks(OUT / "shapelab-clean.tps"), clean)

# %% [markdown]
# If your files are on another computer than this notebook, upload them here.
#
# **Try:** choose a file of your own, or several masks at once.
#
# **Notice:** the line under the gallery reports what screening found.

# %%
sl.widgets.UploadExplorer(clean)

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
sl.widgets.SketchExplorer(silhouettes)

# %% [markdown]
# ## Where it fails
#
# Even spacing is only a guess at correspondence. If one outline has a deep notch, the notch uses up points,
# and all those after it slip along. And a nearly symmetric outline fits almost as well half a turn out.
# `correspond` then trusts the way it lay in the image, and `screen` marks it `ambiguous` if it fits twice as well
# turned. If you can place landmarks, use them as anchors, as in chapter 5.
#
# ## Exercises
#
# These use the practice data.
#
# **1.** How much harm does one mirrored specimen do? Compare the share of the variance on PC 1 for the
# mice, with and without it.

# %% tags=["solution"]
one_mirrored = np.concatenate([faulty[3:4], mice.points[4:]])
print([f"{sl.Morphospace(x).shares[0]:.0%}" for x in (mice[4:], one_mirrored)])
# The leading component no longer describes the mice. It describes the mistake.

# %% [markdown]
# **2.** Hide one landmark in every mouse, so that none is complete, and impute them. Does that beat putting
# each at its place in the mean?

# %% tags=["solution"]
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
label = silhouettes.meta["label"].to_numpy()
for free_start, reflect in [(False, False), (True, False), (True, True)]:
    hits = sl.ShapeIndex(free_start=free_start, reflect=reflect).fit(silhouettes).query(silhouettes, k=2)
    print(f"free_start={free_start}, reflect={reflect}: {np.mean(label[hits.indices[:, 1]] == label):.0%}")

# %% [markdown]
# ## Reading
#
# The project's formats page gives the rules for each kind of file, and the limits. The silhouettes are from
# the MPEG-7 CE-Shape-1 set.
