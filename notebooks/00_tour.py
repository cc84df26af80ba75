# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 0. A five-minute tour
#
# A bone, a wing or a leaf has a shape, whatever its position, size or angle. This course is about computing
# with such shapes. Here is all of it in three steps: an image becomes an outline, an outline finds its
# neighbours, and a few shapes become a density.
#
# Choose **Run → Run All Cells**. It takes a few seconds.

# %%
import sys

import matplotlib.pyplot as plt
import numpy as np

import shapelab as sl
from shapelab import plot

assert sys.version_info[:2] >= (3, 11), "shapelab needs Python 3.11 or later"
triangle = np.array([(0, 0), (3, 0), (0, 4)])
assert sl.distance(triangle, 2 * triangle + 5) < 1e-12
print("The library works.")

# %% [markdown]
# ## An image becomes an outline
#
# This is a real MRI of a brain. We lay a rough template on it, and its points slide to the edge of the
# corpus callosum.

# %%
image, template = sl.datasets.brain_slices().colin, sl.datasets.callosum(64)
outline = sl.segment(image, template)

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.outline(template, "match", image=image, y_down=True, ax=axes[0]).set_title("The template")
plot.outline(outline, "accent", image=image, y_down=True, ax=axes[1]).set_title("The outline that was found")
axes[1].set(xlim=(60, 160), ylim=(125, 45))
plt.show()

# %% [markdown]
# ## An outline finds its neighbours
#
# Here are real vertebrae of mice, each traced with 60 points. Some face left, and some right.

# %%
mice = sl.datasets.mouse_vertebrae()
plot.gallery(mice[::10]).set_title(f"Eight of {len(mice)} mouse vertebrae")
plt.show()

# %% [markdown]
# An index finds the nearest shapes to any outline. The numbers are distances: 0 means the same shape, and 1
# is as unlike as can be.

# %%
hits = sl.ShapeIndex().fit(mice).query(mice[40], k=7)
plot.matches(mice[40], mice, hits).set_title("A query, itself, and the next six")
plt.show()

# %% [markdown]
# **Try:** move the *Query* slider. Drag a point of the orange outline. Choose *paint*, and brush over one
# part to search by that part alone.
#
# If you see controls below and they respond, your set-up is complete. If you see a still picture, run the
# cell. If that does not help, start JupyterLab from the environment in which you installed shapelab, as
# `make lab` does.

# %%
explorer = sl.widgets.QueryExplorer(mice)
explorer

# %% [markdown]
# That is the `QueryExplorer`. Every widget keeps what it shows in attributes, so change it, and then run the
# next cell again. The keyboard works too: press Tab until the picture has the focus, and it lists its keys.
# *Undo* takes back a step.

# %%
print(explorer.hits.ids[:4].tolist())

# %% [markdown]
# ## A few shapes become a density
#
# From only ten bones, a model learns enough to invent new ones, and to fill a gap in a bone that it has
# never seen.

# %%
model = sl.ShapeModel().fit(sl.align(mice[:10]))
plot.gallery(model.sample(8, random_state=0)).set_title("Simulated bones: eight draws from the model")
plt.show()

# %%
broken = mice[12].copy()
broken[6:15] = np.nan
ax = plot.outline(mice[12], "truth", label="true")
plot.outline(model.complete(broken), "query", label="completed", ax=ax)
plot.outline(broken, "mean", lw=2.5, label="given", ax=ax).set_title("Nine missing points, filled in")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# ## The course
#
# You need linear algebra (inner products, eigenvectors), complex numbers, NumPy, and the Gaussian
# distribution. You need no geometry of curved spaces, no wavelets and no anatomy.
#
# | Chapter | Its question | It needs |
# |---|---|---|
# | [1. Kendall's shape space](01_shape_space.ipynb) | What is a shape, and how far apart are two? | |
# | [2. The embedding](02_embedding.ipynb) | How can ordinary statistics work on shapes? | 1 |
# | [3. Retrieval](03_retrieval.ipynb) | Which shapes are like this one, or like this part of it? | 2 |
# | [4. Indexing](04_indexing.ipynb) | How can a search skip most shapes, and still be exact? | 3 |
# | [5. Wavelet packets](05_wavelet_packets.ipynb) | How do we take an outline apart by scale? | 1 |
# | [6. Densities](06_densities.ipynb) | What can 25 examples say about 1,024 coordinates? | 2, 5 |
# | [7. Segmentation](07_segmentation.ipynb) | Where do numbered outlines come from? | 3, 6 |
# | [8. Your own data](08_your_own_data.ipynb) | How do I get from my files to a clean sample? | 2 |
# | [9. Do the groups differ?](09_groups.ipynb) | Is a difference more than chance, and where? | 2, 5 |
# | [10. A case study](10_nhanes.ipynb) | Does it work on 42,000 real vertebrae? | 4, 6, 9 |
#
# **For one lecture:** this tour, chapter 1 as far as the sphere of triangles, and the widgets of chapters 2
# and 3.
#
# **For four lectures:** chapters 1 and 2; 3 and 4; 5 and 6; then 7 or 9, with 8 as a practical.
#
# **Is it any use?** Chapter 10 tries it all on 42,000 real vertebrae. Retrieval finds fractures thirty times as
# often as chance, a classifier ties with the clinic's height ratios, and the density fails.
#
# The notation is the same throughout:
#
# | Symbol | Meaning |
# |---|---|
# | $n$, $m$, $k$ | the numbers of shapes, of points in a shape, and of neighbours |
# | $z$, $Z$ | a shape's points as complex numbers; the same, centred and at unit size |
# | $A^*B$ | the complex inner product |
# | $\mu$, $\rho$ | the mean shape; the angle between two shapes |
# | $e(Z)$, $w$ | a shape as a vector; the weights of its points |
#
# So are the colours. A query is red-orange, a match or template is blue, a mean is black, the truth is
# green, and an outline found in an image is amber. Simulated data are always called so.
#
# ## Exercises

# %% [markdown] tags=["about-solutions"]
# Each solution is folded away under its exercise, and so is what it prints. Click to open them.

# %% [markdown]
# **1.** Turn `mice[40]` by a quarter, triple its size, and search again. What changes?

# %% tags=["solution"]
with sl.widgets.solution():
    turned = 3 * mice[40] @ [[0, 1], [-1, 0]]
    assert (sl.ShapeIndex().fit(mice).query(turned, k=7).indices == hits.indices).all()  # nothing

# %% [markdown]
# **2.** Is the mirror image of a bone the same shape? Ask `sl.distance`, with and without `reflect=True`.

# %% tags=["solution"]
with sl.widgets.solution():
    mirror = mice[40] * [-1, 1]
    assert sl.distance(mice[40], mirror) > 0.5  # not unless you say so
    assert sl.distance(mice[40], mirror, reflect=True) < 1e-12

# %% [markdown]
# **3.** `model.score_samples` says how probable a shape is, as a logarithm. Compare `mice[12]` with a copy
# that has one pixel of noise on each coordinate. Could you tell them apart by eye?

# %% tags=["solution"]
with sl.widgets.solution():
    noisy = mice[12] + np.random.default_rng(0).normal(0, 1, (60, 2))
    assert model.score_samples(noisy) < model.score_samples(mice[12]) - 10  # the model can, with ease

# %% [markdown]
# ## Reading
#
# Each chapter ends by naming its modules, which hold the same mathematics under the same names. In the library,
# this tour used `shapelab/shapes.py` for the sample, `kendall/` for distances, `index/` for the search, `model/`
# for the density and `segmentation/` for the outline.
