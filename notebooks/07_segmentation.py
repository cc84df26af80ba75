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
# Now read the image along each curve. A place is cheap if the grey level changes there, in the direction that most
# curves agree on, and dear if one has to pass another edge to reach it from the inside.
# This unrolls the problem into a table $c_i(p)$: the cost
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
# size to choose, and no local minimum to stick in. A parabola through the energies of three places then
# puts each point between them. (`segment` takes $\lambda$ from its `smoothness`, weighs each point by its share of
# the outline, and charges a little for moving, so that a point with no edge stays put.)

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
# edge. *Open an image* tries the template on a picture of your own.
#
# **Notice:** within some range, the outline hardly cares where the template is. Beyond it, it jumps to
# other anatomy. A pinned point must be passed through, and its neighbours follow.

# %%
explorer = sl.widgets.SegmentationExplorer(image, template)
explorer

# %% [markdown]
# The `SegmentationExplorer` changes none of your variables. After pinning, run this cell to take its result.
# `explorer.corrected` is the same as `Shapes`, with the image, ready to be saved or searched for.

# %%
outline = explorer.outline
print(f"{len(explorer.pins)} points are pinned")

# %% [markdown]
# ## Where the edge is missing
#
# Stiffness knows only that outlines are smooth. A `ShapeModel` from chapter 6 knows what *these* outlines
# look like, and can serve as a **prior**. It must be used with care, since every real outline is a little
# improbable, and a model that had the last word would make them all average. So it only guides:
#
# 1. Search, and note how far each point moved *across* the outline, and how **clear** its edge was: how
#    steep, beside the median point's.
# 2. Find the most probable shape given those distances, as `complete` did for missing points. A faint edge
#    counts as a noisy measurement. A long arc of faint edges may have followed something else altogether,
#    so about a hundred arcs are tried, and each is **doubted** by the probability that it did.
# 3. Search again from that shape, and repeat a few times.
#
# In the last search the doubted points are held, with any that have almost no edge. A point with a clear
# edge never is. We draw a **simulated** callosum, so that we know the truth, and smear away a quarter of
# its edge.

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
# ## A learnt boundary
#
# The usual score of an outline is **Dice**: twice the area that the found and true regions share, over the
# sum of their areas. It is 1 for a perfect match. We try it on **simulated** radiographs.
#
# If a few images have been outlined already, as **masks**, a `BoundaryModel` can replace the default cost.
# A small neural network looks at the grey levels around a place, and gives the probabilities that it is on
# the boundary, and that it is inside. A place is cheap if it looks like the boundary, and the places before
# it on its curve look like the inside.

# %%
films = sl.datasets.simulate_radiographs(121)
masks = [polygon2mask((128, 128), points[:, ::-1]) for points in films]
vertebra = sl.resample(180 * sl.mean_shape(films[:20]) + 64, 64)
boundary = sl.BoundaryModel().fit(films.images[:20], masks[:20])


# %%
def dice(outline, mask):
    found = polygon2mask(mask.shape, outline[:, ::-1])
    return 2 * np.sum(found & mask) / (found.sum() + mask.sum())


archive, truths = films[20:120], masks[20:120]
default = [sl.segment(film, vertebra) for film in archive.images]
learnt = [sl.segment(film, vertebra, boundary) for film in archive.images]
as_placed, by_default, by_learning = (
    np.array(list(map(dice, outlines, truths))) for outlines in ([vertebra] * 100, default, learnt)
)
assert as_placed.mean() < 0.92 and by_default.mean() > 0.97 and by_learning.mean() > 0.98
assert by_default.min() > 0.9 and by_learning.min() > 0.95

# %% [markdown]
# The template as placed scores about 0.9, and both costs above 0.97 on average. Neither loses a single
# object. These images are easy: on real scans, with other edges nearby, the learnt cost gains more.
#
# A network's last digits depend on its seed, and even on how the processor rounds. So from here on we
# assert bounds that hold for any of them, and print no exact scores.
#
# ## A high Dice can retrieve the wrong cases
#
# What we want is retrieval, so test that. `trace` turns each true mask into an outline. Put those in an
# index, and search it with the outline that was found in each image. The nearest should be the image's own.


# %%
def finds_itself(outlines, references):
    nearest = sl.ShapeIndex().fit(references).query(outlines, k=1).indices[:, 0]
    return np.mean(nearest == np.arange(len(nearest)))


traced = sl.trace(truths, 64)
unslid = finds_itself(learnt, traced)
assert unslid < 0.8

# %% [markdown]
# With a Dice of over 0.98, more than one image in five finds somebody else's outline first.
#
# Dice compares *regions*, and does not see where the points lie along the edge. The shape distance compares
# *points*. Ours lie wherever their search curves met the edge, and the traced ones are evenly spaced. The
# outlines agree and the points do not correspond, and that error can exceed the difference between two people.
#
# ## Sliding
#
# Even spacing is no cure either. Here is a toy: a square, and the same square with a spike. The spike takes
# up length, so evenly spaced points are displaced all round the outline, far from anything that changed.

# %%
square = sl.resample([(0, 0), (4, 0), (4, 4), (0, 4)], 32)
spiked = sl.resample([(0, 0), (4, 0), (4, 1.6), (6, 2), (4, 2.4), (4, 4), (0, 4)], 320)
even, slid = spiked[::10], sl.slide(spiked, to=square)
figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for ax, (name, points) in zip(axes, {"Evenly spaced": even, "Slid": slid}.items()):
    plot.outline(spiked, "other", ax=ax).set_title(
        f"{name}: {sl.distance(points, square):.2f} from the square"
    )
    ax.plot(*points.T, ".", color=COLORS["match"])
    ax.plot(*points[::8].T, "o", color=COLORS["query"], label="the points of the square's corners")
axes[0].legend(loc="center left", bbox_to_anchor=(0.05, 0.5), fontsize=8)
assert np.abs(slid[::8] - square[::8]).max() < np.abs(even[::8] - square[::8]).max() / 2
assert slid[:, 0].max() > 5.9  # the tip is kept
plt.show()

# %% [markdown]
# A curve shows where a point lies across it, and nothing about where it lies along it. So we are free to
# choose that, and we choose what makes the change from the template simplest. Let the complex displacements
# $d$ from the template $T$ be a smooth random warp of the plane. Points that are near one another then move
# alike, and the covariance is a sum of Gaussians of a few widths $w$:
#
# $$K_{jk} = \sum_w s_w^2 \exp\left(-\frac{|T_j - T_k|^2}{2w^2}\right) + (1 + T_j \bar T_k) + \sigma^2 \delta_{jk}.$$
#
# Here $T$ is centred, with a radius of 1, and the shape is first laid on it by Procrustes. The second term
# makes any further moving, turning and scaling almost free. The third allows each point a little detail of
# its own. The most probable warp has the least energy $d^* K^{-1} d$. If point $j$ slides by $a_j$ along
# its unit tangent $t_j$, then $d_j$ becomes $d_j + a_j t_j$. The energy is a quadratic in the real $a$, and
# it is least where
#
# $$\sum_k \operatorname{Re}\left(\bar t_j K^{-1}_{jk} t_k\right) a_k
#   = -\operatorname{Re}\left(\bar t_j (K^{-1} d)_j\right).$$
#
# That is the same as fitting a warp to the displacements *across* the curve, and moving each point along to where the
# warp puts it. `slide` does so with the few dozen leading eigenvectors of $K$, moves the points along their own curve,
# and repeats, since the curve is not straight.
#
# Left alone, the points would all leave the spike, since a square is the simplest warp of a square. Then the
# outline would no longer describe its specimen. So no gap may grow past twice the template's, and a tip that
# would be cut off is given the nearest point.
#
# With the thin-plate spline's bending energy for $K^{-1}$, this is Bookstein's sliding of **semilandmarks**.
# For those, give a `Shapes` its `curves`: the points inside each curve slide, and the landmarks stay.
#
# Slide both the found and the traced outlines to one template, and they can be compared.

# %%
after = finds_itself(sl.slide(learnt, to=vertebra), sl.slide(traced, to=vertebra))
assert after > 0.85

# %% [markdown]
# Now about nine in ten find their own outline first.
#
# ## Images to similar cases
#
# One thing is still done by hand: placing the template. But the training images, laid on one another by
# their outlines, average to a picture of the object and its surroundings. The object is wherever a new image
# correlates best with that picture, at one of a few sizes and angles. If several places come close, a
# search is made from each, and the learnt boundary decides.
#
# `Segmenter` learns that picture, the template, the boundary and the prior. It places the template, lets
# the prior guide the search, searches once more with twice the points for the detail, and slides the
# result. This is all that the indexing paper describes, in five lines. Folders of files will do in place
# of the arrays.

# %%
segmenter = sl.Segmenter(progress=False).fit(films.images[:20], masks[:20])
found = segmenter.predict(archive.images)
new = segmenter.predict(films.images[120])
hits = sl.ShapeIndex().fit(found).query(new, k=6)
ax = plot.matches(new, found, hits)
ax.set_title("A new simulated radiograph, and its nearest cases")
plt.show()

# %%
assert finds_itself(found, sl.slide(traced, to=segmenter.template_)) > 0.9

# %% [markdown]
# Over nine in ten now find their own outline. The scans that this was developed on cannot be bundled:
# `docs/benchmarks.md` has the results on 216 real brain slices, and on lumbar MRI.
#
# ## The spur
#
# A long, thin spur lies beyond the search curves of a template without one, and stiffness cuts it short.
# Dice hardly notices, since the spur has so little area. Yet it is the very part that chapter 3 searched by.
# The prior knows that spurs occur. Once a search has found the root of one, the most probable shape has a
# spur, and the next search starts from there.

# %%
spurred = np.flatnonzero(archive.meta["grade"] >= 4)
missed = {
    name: np.array([KDTree(sl.resample(outlines[i], 500)).query(archive[i][18])[0] for i in spurred])
    for name, outlines in {"segment": default, "Segmenter": found}.items()
}
assert missed["Segmenter"].mean() < missed["segment"].mean() / 2
worst = spurred[missed["segment"].argmax()]
figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for ax, name, points in zip(axes, missed, [default[worst], found[worst]]):
    title = f"{name} on a simulated spur: Dice {dice(points, truths[worst]):.2f}"
    show(archive.images[worst], {"truth": archive[worst], "accent": points}, title, ax)
plt.show()

# %% [markdown]
# ## Which results to look at
#
# A search returns its best outline whatever the image shows. So each result has a **confidence**: the
# network's mean probability that its points are on the boundary, times the square root of the correlation
# that placed it. It is a ranking, and no probability. Sort an archive by it, and look at the lowest.

# %%
noise = np.random.default_rng(0).normal(size=(128, 128))
trials = {"radiograph": films.images[120], "a brain": image, "noise": noise, "blank": 0 * noise}
tried = segmenter.predict(trials.values())
confidence = tried.meta["confidence"]
assert confidence[1:].max() < found.meta["confidence"].min()
ax = plot.gallery(tried, [f"{name}\n{value:.2f}" for name, value in zip(trials, confidence)], roles="accent")
ax.figure.set_size_inches(8, 2.8)
ax.set_title("Confidence on a simulated radiograph, and on three images without a vertebra")
plt.show()

# %% [markdown]
# To mend a doubtful one, open `sl.widgets.SegmentationExplorer(image, segmenter)`, pin its points, and take
# `corrected`. This is why the paper's segmentation was interactive.
#
# ## Exercises
#
# **1.** What is the toy's optimal path when $\lambda = 0$, and when $\lambda$ is huge? Predict both, and
# then check.

# %% tags=["solution"]
with sl.widgets.solution():
    # With no stiffness it is the greedy path. With a huge one no jump is affordable, so it is the cheapest column.
    assert (segmentation.optimal_path(toy, 0)[0] == toy.argmin(axis=1)).all()
    assert (segmentation.optimal_path(toy, 1e6)[0] == toy.sum(axis=0).argmin()).all()

# %% [markdown]
# **2.** How far can the callosum's template be shifted up or down before the result changes? Compare each
# result with `outline`, by Dice.

# %% tags=["solution"]
with sl.widgets.solution():
    reference = polygon2mask(image.shape, outline[:, ::-1])
    for shift in [-15, -6, -3, 0, 3, 15]:
        print(f"{shift:>3} px: {dice(sl.segment(image, template + [0, shift]), reference):.1f}")
    # A few pixels do no harm. Far beyond that, no search curve meets the right edge.

# %% [markdown]
# **3.** Mend the spur that `segment` cut short, by pinning the template's nearest point to the true tip.
# Does Dice tell you that it worked?

# %% tags=["solution"]
with sl.widgets.solution():
    tip = archive[worst][18]
    nearest = int(np.linalg.norm(vertebra - tip, axis=1).argmin())
    pinned = sl.segment(archive.images[worst], vertebra, pins={nearest: tip})
    assert np.allclose(pinned[nearest], tip)
    assert abs(dice(pinned, truths[worst]) - dice(default[worst], truths[worst])) < 0.02
    # The tip is now exact, and Dice has hardly moved.

# %% [markdown]
# **4.** Would even spacing have been enough? Resample the outlines in `learnt`, give them a free start, and
# count how many find their own traced outline.

# %% tags=["solution"]
with sl.widgets.solution():
    respaced = finds_itself(sl.Shapes(sl.resample(learnt, 64), free_start=True), traced)
    assert unslid < respaced <= after
    # It mends much, but a spur that is found a little short still displaces every other point.

# %% [markdown]
# ## Reading
#
# Section 1.1 of the indexing paper, which takes its method from H. D. Tagare, IEEE Transactions on Medical
# Imaging 16(1), 1997. Ours is *after* Tagare: the idea of orthogonal curves and dynamic programming is his,
# and this construction of the curves and costs is not. The image is Colin 27 (Holmes et al., 1998).
# Sliding is from F. L. Bookstein, Medical Image Analysis 1(3), 1997.
#
# In the library, `shapelab/segmentation` has the search (`curves`, `edges`, `optimum`, `search`, `deform`) and what
# is learnt (`guidance`, `boundary`, `locator`, `segmenter`). `outline/sliding.py` has `slide`.
