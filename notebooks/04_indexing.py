# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 4. Indexing and its cost
#
# Brute force measures every stored shape for every query, so ten times the shapes cost ten times as much.
# Can a search be sure of the nearest shapes without looking at most of them?
#
# We start in the plane, where we can watch. Each dot below is one of 256 **simulated** vertebrae (as are
# all the vertebrae here), at its first two principal components.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

import shapelab as sl
from shapelab.plot import COLORS

vertebrae = sl.datasets.simulate_vertebrae()
points = PCA(2, svd_solver="full").fit_transform(sl.ShapeEmbedding().fit_transform(vertebrae[:256]))
query = np.array([0.03, 0.01])
brute_force = np.sort(np.linalg.norm(points - query, axis=1))[:5]

# %% [markdown]
# ## Building a kd-tree
#
# Sort the points along the coordinate that varies most, and cut them into two equal halves. Do the same to
# each half, until only a few points are left. Each group is a **node** of a **kd-tree**, and the smallest
# are its **leaves**. A node remembers the smallest box around its points.


# %%
def build(points, leaf_size=8):
    node = {"low": points.min(axis=0), "high": points.max(axis=0), "points": points, "children": []}
    if len(points) > leaf_size:
        order = points[:, points.var(axis=0).argmax()].argsort()
        node["children"] = [build(half, leaf_size) for half in np.array_split(points[order], 2)]
    return node


tree = build(points)


# %%
def draw(ax, nodes, role="match", fill=False):
    for node in nodes:
        box = plt.Rectangle(
            node["low"], *(node["high"] - node["low"]), color=COLORS[role], fill=fill, alpha=0.5
        )
        ax.add_patch(box)
    ax.plot(*points.T, ".", ms=3, color=COLORS["other"])
    ax.set(aspect="equal", xlabel="PC 1", ylabel="PC 2")


levels = [[tree]]
while levels[-1][0]["children"]:
    levels.append([child for node in levels[-1] for child in node["children"]])

# %%
figure, axes = plt.subplots(1, 3, figsize=(10, 3), layout="constrained", sharey=True)
for ax, depth in zip(axes, [1, 3, 5]):
    draw(ax, levels[depth])
    ax.set_title(f"Level {depth}: {len(levels[depth])} nodes")
plt.show()

# %% [markdown]
# ## Searching it
#
# No point in a box can be nearer to the query than the box itself is. For the box $[1, 3] \times [1, 2]$
# and the query $(6, 6)$, the box's nearest point is $(3, 2)$, so everything inside is at least
# $\sqrt{3^2 + 4^2} = 5$ away. Computing this is one **node test**.


# %%
def gap(node, query):
    return np.linalg.norm(query - np.clip(query, node["low"], node["high"]))


assert gap({"low": [1, 1], "high": [3, 2]}, np.array([6, 6])) == 5

# %% [markdown]
# Keep the $k$ best distances so far. If a box is further away than the worst of them, skip the node and all
# that lies below it: this is called **pruning**. Visit the nearer child first, so that the $k$ best improve
# early.


# %%
def search(node, query, best, opened):
    if gap(node, query) > best[-1]:
        return best
    if not node["children"]:
        opened.append(node)
        return np.sort([*best, *np.linalg.norm(node["points"] - query, axis=1)])[: len(best)]
    for child in sorted(node["children"], key=lambda child: gap(child, query)):
        best = search(child, query, best, opened)
    return best


# %%
opened = []
best = search(tree, query, np.full(5, np.inf), opened)
assert np.allclose(best, brute_force)
assert np.isclose(sl.index.PlaneTree(points, leaf_size=8).search(query, k=5).radius, best[-1])

# %%
figure, ax = plt.subplots(figsize=(6.5, 4.6), layout="constrained")
draw(ax, levels[-1], "other")
draw(ax, opened, "accent", fill=True)
ax.add_patch(plt.Circle(query, best[-1], fill=False, color=COLORS["query"], lw=2))
ax.plot(*query, "x", color=COLORS["query"])
ax.set_title(f"The five nearest lie in the circle. {len(opened)} of {len(levels[-1])} leaves survived")
plt.show()

# %% [markdown]
# **Try:** drag the query from the crowd to an empty corner. Raise the number of neighbours, and change the
# leaf size.
#
# **Notice:** every box that the circle touches has to be opened. Small leaves mean fewer points to measure,
# but more node tests.

# %%
explorer = sl.widgets.TreeExplorer(vertebrae[:400])
explorer

# %% [markdown]
# The `TreeExplorer` keeps its last search as `visit`.

# %%
print(f"{explorer.visit.node_tests} node tests, and {len(explorer.visit.leaves)} leaves opened")

# %% [markdown]
# ## From the plane to shapes
#
# Nothing in `build` or `search` depends on there being two coordinates. The indexing paper builds the tree
# on the embedded vectors, turned onto their principal components. That is `metric="embedding"`.
#
# It finds the nearest *vectors*, which need not be the nearest *shapes*. But chapter 2 gave us a chain:
#
# $$\text{distance to the box} \;\le\; \text{distance between vectors} \;\le\; \text{Procrustes distance}.$$
#
# So ask the tree for a few more than $k$ nearest vectors, and measure the Procrustes distances of those
# **candidates** alone. Every other shape is at least as far away as the last candidate's vector. If the $k$-th
# best distance is less than that, nothing that was skipped could have been better, and the search is **exact**.
# If it is not, ask for more candidates.

# %%
vectors = sl.ShapeEmbedding().fit_transform(vertebrae)
bounds = np.linalg.norm(vectors - vectors[0], axis=1)
candidates = bounds.argsort()[:16]  # what the tree finds, without computing all the bounds
nearest = np.sort(sl.distance(vertebrae[0], vertebrae[candidates]))[:10]
assert nearest[-1] < bounds[candidates[-1]]

# %% [markdown]
# That is the library's default. (The first tree that it uses takes a few seconds to compile, and it says so.)

# %%
exact = sl.ShapeIndex(algorithm="tree").fit(vertebrae).query(vertebrae, k=10)
assert np.allclose(exact.distances, np.sort(sl.pairwise_distances(vertebrae))[:, :10])
assert np.allclose(exact.distances[0], nearest)
assert 10 <= exact.refined.mean() < 25  # of 2,812

# %% [markdown]
# Left to itself, `ShapeIndex` builds a tree only for 20,000 shapes or more. With fewer, it is quick enough to
# **scan**: to find all the inner products $B^*A$ by one matrix product.
# `algorithm="tree"` insists on the tree.
#
# ## The paper's experiment
#
# The paper indexes 434, 1,089, 1,654 and 2,812 shapes under the weighted distance of chapter 3, and uses
# every shape as a query. It counts node tests, for the computing, and surviving leaves, for the reading
# from disk. Both are percentages of the whole tree. If the cost grew in proportion to $n$, they would stay
# level.

# %%
weights = np.where(np.isin(np.arange(34), sl.datasets.OSTEOPHYTE), 1, 0.1)


def cost(shapes, k=10, weights=weights, leaf_size=4, queries=3000, **options):
    index = sl.ShapeIndex("embedding", weights, leaf_size=leaf_size, algorithm="tree", **options)
    hits = index.fit(shapes).query(shapes[:queries], k)
    tests, leaves = hits.node_tests.mean(), hits.leaves.mean()
    return {
        "tests": tests,
        "nodes %": 100 * tests / hits.total_nodes,
        "leaves %": 100 * leaves / hits.total_leaves,
    }


# %%
sizes = [434, 1089, 1654, 2812]
figure, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
for k, style, role in [(10, "o-", "match"), (20, "s--", "query")]:
    costs = [cost(vertebrae[:n], k) for n in sizes]
    for ax, key in zip(axes, ["nodes %", "leaves %"]):
        assert (np.diff([c[key] for c in costs]) < 0).all()
        ax.plot(sizes, [c[key] for c in costs], style, color=COLORS[role], label=f"k = {k}")
axes[0].set(
    title="Node tests (the paper's figure 5)", xlabel="simulated shapes", ylabel="% of all nodes", ylim=0
)
axes[1].set(title="Surviving leaves (figure 6)", xlabel="simulated shapes", ylabel="% of all leaves", ylim=0)
axes[0].legend()
plt.show()

# %% [markdown]
# Both fall, as in the paper: the cost is *sub-linear*. How much so? Go on to 100,000 shapes, and fit a line
# on logarithmic axes. A slope $a$ means a cost proportional to $n^a$, and brute force has slope 1.

# %%
many = sl.datasets.simulate_vertebrae(100_000).points
sizes = np.array([434, 1089, 2812, 10_000, 30_000, 100_000])
tests = [cost(many[:n], queries=1000)["tests"] for n in sizes]
slope, height = np.polyfit(np.log(sizes), np.log(tests), 1)
print(f"node tests grow like n^{slope:.1f}")

# %%
figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.loglog(sizes, sizes / 2, color=COLORS["other"], label="all nodes")
ax.loglog(sizes, np.exp(height) * sizes**slope, color=COLORS["match"], label="fitted power of n")
ax.loglog(sizes, tests, "o", color=COLORS["match"], label="measured")
ax.set(
    xlabel="simulated shapes, n", ylabel="node tests for one query", title="The saving grows with the sample"
)
ax.legend()
plt.show()

# %% [markdown]
# That is a large saving, but it is not the logarithm that a kd-tree achieves in the plane. On the 42,000 real
# vertebrae of chapter 10, the node tests grow much as they do here.
#
# ## What decides how much is pruned
#
# **The axes.** A box can only be cut along a coordinate. Principal components gather the variation into a
# few coordinates, so that a few cuts go a long way.
#
# **The weights.** They change which directions vary most, and so how many matter.
#
# **The leaf size.** It trades node tests against shapes scanned. The library's own leaves hold 64 shapes or
# more, because a processor scans a block much faster than it walks a tree.

# %%
settings = {
    "whole, PCA axes": {"weights": None},
    "whole, plain axes": {"weights": None, "pca": False},
    "weighted, PCA axes": {},
    "weighted, plain axes": {"pca": False},
}
opened = {name: cost(vertebrae, **options)["leaves %"] for name, options in settings.items()}
assert opened["whole, PCA axes"] < opened["whole, plain axes"]
assert opened["weighted, PCA axes"] < min(opened["whole, PCA axes"], opened["weighted, plain axes"])
leaf_sizes = [1, 2, 4, 8, 16, 32, 64, 128]
by_size = [cost(vertebrae, leaf_size=size) for size in leaf_sizes]

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
left.barh(list(opened), list(opened.values()), color=COLORS["match"])
left.set(xlabel="% of leaves opened", title="Axes and weights (simulated)")
right.loglog(leaf_sizes, [c["tests"] for c in by_size], "o-", color=COLORS["match"], label="node tests")
scanned = [len(vertebrae) * c["leaves %"] / 100 for c in by_size]
right.loglog(leaf_sizes, scanned, "s--", color=COLORS["query"], label="shapes scanned")
right.set(xlabel="leaf size", ylabel="for one query", title="Leaf size (simulated)")
right.legend()
plt.show()

# %% [markdown]
# Weights make pruning easier here, because they mute most of the ways in which a vertebra varies. Principal
# axes help most when there are no weights. Both work by leaving fewer directions that matter.
#
# ## The compiled tree
#
# The library builds its tree as `build` does, except that it cuts at a whole number of leaves, and picks
# the coordinate from a sample of the points. Only the search is compiled.
# It gives the same answers as `search`, and differs from it in four ways, each for speed.
#
# - **Whole numbers.** Coordinates are rounded to 16 bits, of which a processor compares 16 at once. (Outliers
#   are first drawn in towards the centre, which lengthens no distance.) Rounding
#   can lengthen a distance, but by no more than a known margin. Take that off, and it is a lower bound again:
#   one more link in the chain.
# - **Leading coordinates.** Boxes use only the first 16 principal components, and blocks 32. Leaving out a
#   coordinate can only shorten a distance, so that too is a lower bound.
# - **Blocks.** A leaf's shapes are compared with the query 64 at a time, and a block is abandoned once all its
#   sums of squares have passed the worst of the best.
# - **Batches.** Fetching a leaf from memory takes longer than scanning it. So each query searches only its own
#   corner of the tree alone, and then all go through the rest together. That opens a few more leaves, and
#   fetches far fewer. With leaves of under 64 shapes, as in this chapter, each query goes alone all the way.
#
# Here are the first two:

# %%
scores = PCA(16, svd_solver="full").fit_transform(vectors)
step = np.abs(scores).max() / 16_000
codes = np.rint(scores / step)
rounded = step * (
    np.linalg.norm(codes - codes[0], axis=1) - np.sqrt(16)
)  # each coordinate is off by 1 at most
assert (rounded <= bounds).all()
kept = rounded[candidates[1:]] / bounds[candidates[1:]]
print(f"for the candidates, this bound is {kept.mean():.0%} of the embedding's")

# %% [markdown]
# The few shapes that survive this bound are then compared in all their rounded coordinates, up to 256.
#
# ## Where it fails
#
# What matters is not the number of coordinates, but the **intrinsic dimension** $d$: the number of
# directions in which the data really vary. Let one vertebra vary equally in $d$ random directions.

# %%
rng = np.random.default_rng(0)
mean, directions = sl.mean_shape(vertebrae), np.linalg.qr(rng.normal(size=(68, 68))).Q
dimensions = [2, 4, 6, 8, 12, 16, 24, 32]
samples = [mean + (rng.normal(0, 0.01, (10_000, d)) @ directions[:d]).reshape(-1, 34, 2) for d in dimensions]
opened = [cost(sample, weights=None, queries=200)["leaves %"] for sample in samples]
assert opened[0] < 1 and opened[-1] > 90

# %%
figure, ax = plt.subplots(figsize=(6, 3.2), layout="constrained")
ax.plot(dimensions, opened, "o-", color=COLORS["match"])
ax.set(
    xlabel="intrinsic dimension d",
    ylabel="% of leaves opened",
    title="10,000 simulated shapes, each of 34 points",
)
plt.show()

# %% [markdown]
# A tree of 2,500 leaves is only 11 or 12 cuts deep. With 32 equally important directions, most are never
# cut at all, and no box can be ruled out. Anatomy is kinder than this, since its variance falls off quickly
# from one component to the next. Where the embedding's bound is loose as well, `ShapeIndex` notices that
# it needs ever more candidates, and scans instead.
#
# ## Exercises
#
# **1.** Change `search` to visit the *further* child first. Is it still right? How many leaves does it
# open?


# %% tags=["solution"]
with sl.widgets.solution():

    def far_first(node, query, best, opened):
        if not node["children"] or gap(node, query) > best[-1]:
            return search(node, query, best, opened)
        for child in sorted(node["children"], key=lambda child: -gap(child, query)):
            best = far_first(child, query, best, opened)
        return best

    opened = []
    assert np.allclose(far_first(tree, query, np.full(5, np.inf), opened), brute_force)
    print(len(opened))  # the order decides the cost, and never the answer

# %% [markdown]
# **2.** How many of the ten true nearest shapes does the paper's metric find? Try the vertebrae as they
# are, and then with a third of them mirrored.

# %% tags=["solution"]
with sl.widgets.solution():
    mixed = vertebrae.points.copy()
    mixed[::3, :, 0] *= -1
    for name, shapes in {"as they are": vertebrae, "a third mirrored": mixed}.items():
        true, papers = (
            sl.ShapeIndex(metric).fit(shapes).query(shapes).indices for metric in ["full", "embedding"]
        )
        print(f"{name}: {np.mean([len(set(a) & set(b)) for a, b in zip(true, papers)]):.1f}")
    # Mirrored shapes lie far from the mean, where the embedding distorts most.

# %% [markdown]
# **3.** For shapes with intrinsic dimension 2, how does the number of node tests grow from 1,000 shapes to
# 100,000?

# %% tags=["solution"]
with sl.widgets.solution():
    flat = mean + (rng.normal(0, 0.01, (100_000, 2)) @ directions[:2]).reshape(-1, 34, 2)
    few, lots = (cost(flat[:n], weights=None, queries=500)["tests"] for n in (1000, 100_000))
    assert lots < 2 * few  # a hundred times the shapes add only a few levels: the growth is logarithmic

# %% [markdown]
# ## Reading
#
# In the library, `shapelab/index/kdtree.py` has `build`, `gap` and `PlaneTree.search`, and `index/search.py` the
# rounds of candidates. The compiled tree starts at `index/tree.py`.
#
# Sections 5 and 6.2 of the indexing paper, which is cited in chapter 2. The project's benchmarks page has
# timings.
