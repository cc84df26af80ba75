# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 7. From image to outline
#
# So far, outlines have arrived ready made, with their points numbered alike. They start as images. Here is
# one person's brain, and on it the corpus callosum of an *average* brain. How do we move that outline onto
# this callosum, and keep its numbering?

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from skimage.draw import polygon2mask

import shapelab as sl
from shapelab import plot, segmentation
from shapelab.plot import COLORS

image, template = sl.datasets.brain_slices().colin, sl.datasets.callosum(64)


# %%
def show(image, outlines, title, ax=None):
    ax = ax or plt.subplots(figsize=(6.5, 3.8), layout="constrained")[1]
    for role, outline in outlines.items():
        plot.outline(outline, role, image=image, y_down=True, ax=ax)
    (left, top), (right, bottom) = np.percentile(np.vstack(list(outlines.values())), [0, 100], axis=0)
    ax.set(xlim=(left - 13, right + 13), ylim=(bottom + 13, top - 13), title=title)
    return ax


show(image, {"match": template}, "Colin 27, a real MRI, under the template from the MNI average")
plt.show()

# %% [markdown]
# Finding an object in an image is called **segmentation**, and the outline that we start from is the
# **template**. In an image, a point is (column, row), and $y$ points down.
#
# ## Search curves
#
# Sliding a point *along* the outline changes nothing that the image could confirm. So let each point move
# only *across* it, along its own **search curve**, to one of a few dozen places. Point 7 stays point 7, and
# the numbering is kept.
#
# Straight lines at right angles to the template would cross wherever it is thin or bent, and the outline
# could then tie a knot. Imagine instead that the template is a charged wire. Its field lines leave it at
# right angles and never cross, because the field has one direction at each place. We follow each until it
# stops getting further from the wire.

# %%
curves = segmentation.search_curves(template)
tangent = np.roll(template, -1, axis=0) - np.roll(template, 1, axis=0)
normal = tangent[:, ::-1] * [1, -1] / np.linalg.norm(tangent, axis=1, keepdims=True)
straight = template[:, None] + np.array([[-9], [9]]) * normal[:, None]
figure, axes = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")
for ax, (title, lines) in zip(axes, {"Straight lines cross": straight, "Field lines do not": curves}.items()):
    ax.plot(*lines.T, color=COLORS["other"], lw=0.8)
    plot.outline(template, y_down=True, ax=ax).set_title(title)
plt.show()

# %% [markdown]
# ## The cost table
#
# Now read the image along each curve. A place is cheap if the grey level changes there, and dear if one has
# to pass another edge to reach it from the inside. This unrolls the problem into a table $c_i(p)$: the cost
# of putting point $i$ at place $p$. An outline is a path through the table.
#
# The **greedy** path takes each point's cheapest place, and pays no attention to its neighbours. A better
# one also pays for each jump, at a **stiffness** $\lambda$:
#
# $$E(p_1, \dots, p_m) = \sum_i c_i(p_i) + \lambda \sum_i (p_{i+1} - p_i)^2, \qquad p_{m+1} = p_1.$$
#
# ## The recursion, on a toy
#
# Take four points with three places each, and $\lambda = 1$. Each row is a point.

# %%
toy = np.array([[0, 2, 5], [1, 4, 0], [0, 1, 4], [3, 0, 2]])


def energy(path, costs=toy, stiffness=1):
    return costs[range(len(costs)), path].sum() + stiffness * np.sum((path - np.roll(path, 1)) ** 2)


paths = np.array(list(itertools.product(range(3), repeat=4)))
for name, path in {"greedy": toy.argmin(axis=1), "best of all 81": min(paths, key=energy)}.items():
    print(f"{name}: {path} costs {energy(path)}")

# %% [markdown]
# The greedy path pays nothing for its places, and $4 + 4 + 1 + 1$ for its jumps. Trying every path will not
# do for 64 points with 33 places: there are $33^{64}$.
#
# But the best path that reaches place $p$ of point $i$ must begin with a best path to some place $q$ of
# point $i - 1$. So if $T_i(p)$ is the least cost of getting there,
#
# $$T_i(p) = c_i(p) + \min_q \left[\, T_{i-1}(q) + \lambda\,(p - q)^2 \,\right].$$
#
# This is **dynamic programming**. To close the loop, fix the first point's place, go all the way round, and
# arrive at that place again. Then try each other start.


# %%
def round_from(start, costs, stiffness=1):
    places = np.arange(costs.shape[1])
    jump, totals = stiffness * (places[:, None] - places) ** 2, [np.where(places == start, 0, np.inf)]
    for row in np.roll(costs, -1, axis=0):
        totals.append(row + (totals[-1] + jump).min(axis=1))
    return np.array(totals)


print(round_from(0, toy))

# %% [markdown]
# Check the second row by hand. From place 0, the three places of the next point cost $1 + 0$, $4 + 1$ and
# $0 + 4$. The last row is the first point again, and its entry for place 0 is the best closed path from
# that start.

# %%
least = min(round_from(start, toy)[-1, start] for start in range(3))
assert least == min(map(energy, paths)) == segmentation.optimal_path(toy, 1)[1]

# %% [markdown]
# ## Greedy against optimal
#
# The difference shows in noise, so we add some, and use a template that is already close.

# %%
outline = sl.segment(image, template)
noisy = image + np.random.default_rng(0).normal(0, 30, image.shape)
close = gaussian_filter(outline, (1, 0), mode="wrap") + [1, 1]
costs, curves = segmentation.cost_table(noisy, close), segmentation.search_curves(close)
greedy, optimal = costs.argmin(axis=1), segmentation.optimal_path(costs, 0.05)[0]

# %%
figure, axes = plt.subplot_mosaic("aa;bc", figsize=(10, 5.8), layout="constrained")
picture = axes["a"].imshow(costs.T, origin="lower", aspect="auto", cmap="gray", vmax=1.5)
figure.colorbar(picture, label="cost")
axes["a"].set_facecolor("#cfe4f5")
for key, name, path, role in [("b", "Greedy", greedy, "query"), ("c", "Optimal", optimal, "accent")]:
    axes["a"].plot(path, ".-", color=COLORS[role], label=name)
    show(noisy, {role: curves[range(64), path]}, name, axes[key])
axes["a"].set(
    xlabel="point",
    ylabel="place, from inside to outside",
    title="The cost table. Blue places are past a curve's end",
)
axes["a"].legend(loc="lower center", ncols=2)
plt.show()

# %% [markdown]
# `segment` solves this problem three times. The first two answers only correct the template's position,
# size and angle, and the third is the outline. Each is the exact optimum of its table, so there is no step
# size to choose, and no local minimum to stick in.

# %%
assert not segmentation.crosses_itself(outline)
show(
    image,
    {"match": template, "accent": outline},
    "The template (blue), and the outline that was found (amber)",
)
plt.show()

# %% [markdown]
# **Try:** move, turn and shrink the template. Then choose *pin*, and drag a point of the outline off the
# edge.
#
# **Notice:** within some range, the outline hardly cares where the template is. Beyond it, it jumps to
# other anatomy. A pinned point must be passed through, and its neighbours follow.

# %%
sl.widgets.SegmentationExplorer(image, template)

# %% [markdown]
# ## Where the edge is missing
#
# Stiffness knows only that outlines are smooth. A `ShapeModel` from chapter 6 knows what *these* outlines
# look like. As a **prior**, it bends the template into the most probable shape that agrees with the clear
# edges, and holds the doubtful points there. We draw a **simulated** callosum, so that we know the truth,
# and smear away a quarter of its edge.

# %%
callosa = sl.datasets.simulate_callosa(51, n_points=64)
prior, truth = sl.ShapeModel().fit(callosa[:50]), 2 * (callosa[50] - callosa[50].mean(axis=0)) + 100
drawn = gaussian_filter(1.0 * polygon2mask((200, 200), truth[:, ::-1]), 1)
arc, pixels = np.arange(8, 24), np.dstack(np.indices((200, 200))[::-1])
smear = KDTree(sl.resample(truth[arc], 200, closed=False)).query(pixels)[0] < 7
damaged = np.where(smear, gaussian_filter(drawn, 14), drawn)

# %%
start, edge = sl.kendall.superimpose(prior.mean_, truth) + 2, KDTree(sl.resample(truth, 2000))
figure, axes = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")
errors = []
for ax, (name, model) in zip(axes, {"No prior": None, "With the prior": prior}.items()):
    found = sl.segment(damaged, start, prior=model)
    errors.append(edge.query(found[arc])[0].mean())
    show(
        damaged,
        {"truth": truth, "accent": found},
        f"{name}: {errors[-1]:.1f} px from the simulated truth",
        ax,
    )
assert errors[1] < errors[0] / 2
plt.show()

# %% [markdown]
# ## The whole pipeline
#
# Now we can do all that the indexing paper describes: images go in, and similar cases come out. We segment
# 150 **simulated** radiographs from one template.
#
# The usual score is **Dice**: twice the area that the found and true regions share, over the sum of their
# areas. It is 1 for a perfect match. If a few images have been outlined already, a `BoundaryModel` can
# learn from them what this boundary looks like, and replace the default cost.

# %%
films = sl.datasets.simulate_radiographs(161)
masks = [polygon2mask((128, 128), points[:, ::-1]) for points in films]
vertebra = 180 * sl.mean_shape(films[:10]) + 64
boundary = sl.BoundaryModel().fit(films.images[:10], masks[:10])


# %%
def dice(outline, mask):
    found = polygon2mask(mask.shape, outline[:, ::-1])
    return 2 * np.sum(found & mask) / (found.sum() + mask.sum())


archive = films[10:160]
default = [sl.segment(film, vertebra) for film in archive.images]
learnt = [sl.segment(film, vertebra, boundary) for film in archive.images]
scores = [np.mean(list(map(dice, outlines, masks[10:]))) for outlines in ([vertebra] * 150, default, learnt)]
assert scores[0] < 0.92 and 0.97 < scores[1] < scores[2]

# %% [markdown]
# The template as placed scores about 0.9, and both costs above 0.97, with the learnt one ahead. The
# outlines share the template's numbering, so they go straight into an index. A new image is segmented in
# the same way, and becomes the query.

# %%
found = archive.replace(points=learnt)
new = films[160:].replace(points=sl.segment(films.images[160], vertebra, boundary))
hits = sl.ShapeIndex().fit(found).query(new, k=6)
ax = plot.matches(new, found, hits, "grade")
ax.set_title(f"A new simulated radiograph of grade {new.meta['grade'][0]}, and its nearest cases")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The optimum is exact, but only among the outlines that the search curves allow. A long, thin spur lies
# beyond the reach of a template without one, and stiffness cuts it short. Dice hardly notices, since the
# spur has so little area. Yet it is the very part that chapter 3 searched by.

# %%
tip = np.array([KDTree(sl.resample(a, 500)).query(b[18])[0] for a, b in zip(default, archive)])
grade = archive.meta["grade"]
assert tip[grade >= 4].mean() > 3 * tip[grade <= 1].mean()
worst = tip.argmax()
title = f"A simulated spur is cut short, though Dice is {dice(default[worst], masks[10 + worst]):.2f}"
show(archive.images[worst], {"truth": archive[worst], "accent": default[worst]}, title)
plt.show()

# %% [markdown]
# This is why the paper's segmentation was interactive. Exercise 3 mends it with one pin.
#
# ## Exercises
#
# **1.** What is the toy's optimal path when $\lambda = 0$, and when $\lambda$ is huge? Predict both, and
# then check.

# %% tags=["solution"]
# With no stiffness it is the greedy path. With a huge one no jump is affordable, so it is the cheapest column.
assert (segmentation.optimal_path(toy, 0)[0] == toy.argmin(axis=1)).all()
assert (segmentation.optimal_path(toy, 1e6)[0] == toy.sum(axis=0).argmin()).all()

# %% [markdown]
# **2.** How far can the callosum's template be shifted up or down before the result changes? Compare each
# result with `outline`, by Dice.

# %% tags=["solution"]
reference = polygon2mask(image.shape, outline[:, ::-1])
for shift in [-15, -6, -3, 0, 3, 15]:
    print(f"{shift:>3} px: {dice(sl.segment(image, template + [0, shift]), reference):.1f}")
# A few pixels do no harm. Far beyond that, no search curve meets the right edge.

# %% [markdown]
# **3.** Pin point 18 of the failure above to the true tip of the spur. Does the whole outline get closer to
# the truth?

# %% tags=["solution"]
pinned = sl.segment(archive.images[worst], vertebra, pins={18: archive[worst][18]})
assert sl.distance(pinned, archive[worst]) < sl.distance(default[worst], archive[worst])

# %% [markdown]
# ## Reading
#
# Section 1.1 of the indexing paper, which takes its method from H. D. Tagare, IEEE Transactions on Medical
# Imaging 16(1), 1997. Ours is *after* Tagare: the idea of orthogonal curves and dynamic programming is his,
# and this construction of the curves and costs is not. The image is Colin 27 (Holmes et al., 1998).
