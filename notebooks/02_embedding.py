# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 2. The embedding
#
# These mice came from three lines: one bred to be large, one bred to be small, and a control. Size is not
# shape. Did the breeding change the *shape* of their bones?

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

import shapelab as sl
from shapelab import plot
from shapelab.plot import COLORS

mice = sl.datasets.mouse_vertebrae()
group = mice.meta["group"]

# %%
figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
aligned = sl.align(mice)
for ax, name in zip(axes, ["control", "large", "small"]):
    plot.overlay(aligned[group == name], ax=ax).set_title(f"{name}: {sum(group == name)} mice")
plt.show()

# %% [markdown]
# It is hard to say by eye. We would like principal components, a classifier, a search tree. All of those
# need vectors that can be added, and shapes are orbits in a curved space. The way out is a flat map of that
# space, accurate near the data: an **embedding**.
#
# ## Three steps
#
# This recipe is from the *indexing paper*, which chapters 2 to 4 follow (see the reading at the end).
#
# 1. Turn each figure into its pre-shape $Z$.
# 2. Find the mean $\mu$, as in chapter 1.
# 3. Turn and scale each $Z$ to fit $\mu$ best, which gives $(Z^*\mu)\,Z$, and subtract $\mu$:
#
# $$e(Z) = (Z^*\mu)\,Z - \mu.$$
#
# Turning $Z$ by $\theta$ multiplies $Z$ by $e^{i\theta}$ and $Z^*\mu$ by $e^{-i\theta}$, and the two
# cancel. So $e$ depends on the shape alone.

# %%
Z = sl.preshape(mice)
mu = sl.preshape(sl.mean_shape(mice))
e = (Z.conj() @ mu)[:, None] * Z - mu

# %% [markdown]
# Each row of `e` says how each of the $m$ points lies from its place in the mean. `ShapeEmbedding` returns
# the same thing as $2m$ real numbers, $x_1, y_1, x_2, y_2, \dots$

# %%
embedding = sl.ShapeEmbedding().fit(mice)
vectors = embedding.transform(mice)
assert np.allclose(vectors, e.view(float))
print(vectors.shape)

# %% [markdown]
# ## A toy: one slice through the sphere
#
# Take the pre-shapes $Z = \cos\rho\,\mu + \sin\rho\,v$, where $v$ is a unit vector at right angles to
# $\mu$. They form an arc, and the one at angle $\rho$ has $Z^*\mu = \cos\rho$. So step 3 shrinks it to
# length $\cos\rho$. By Thales's theorem, those points lie on a circle with diameter $\mu$.

# %%
arc, marks = np.radians(np.linspace(-90, 90, 181)), np.radians([15, 40, 65])
figure, ax = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
ax.plot(np.sin(arc), np.cos(arc), color=COLORS["other"], label="pre-shapes Z")
ax.plot(np.cos(arc) * np.sin(arc), np.cos(arc) ** 2, color=COLORS["match"], label="their fits (Z*μ) Z")
for rho in marks:
    ray = np.outer([np.sin(rho), np.cos(rho)], [1, np.cos(rho), 0])
    ax.plot(*ray, "o:", color=COLORS["query"], markevery=[0, 1])
ax.plot(0, 1, "s", color=COLORS["mean"], label="the mean μ")
ax.set(aspect="equal", xlabel="along v", ylabel="along μ", title="The embedding lies inside the sphere")
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# The paper describes $(Z^*\mu)\,Z$ as the orbit's nearest point *on* the sphere. The picture shows that it
# lies inside. We keep the paper's formula rather than its words, because that shrinking is about to prove
# useful.
#
# ## Principal components
#
# Now that the shapes are vectors, ordinary statistics apply. The first principal component is the direction
# in which the vectors vary most, the second is the best one at right angles to it, and so on.

# %%
pca = PCA(svd_solver="full").fit(vectors)
print("share of the variance:", pca.explained_variance_ratio_[:4].round(2))

# %% [markdown]
# A component is itself a list of displacements, so we can add it to the mean and look. `inverse_transform`
# turns a vector back into a shape.

# %%
figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for j, ax in enumerate(axes):
    step = 3 * np.sqrt(pca.explained_variance_[j]) * pca.components_[j]
    plot.outline(embedding.inverse_transform(pca.mean_ - step), "match", ax=ax)
    plot.outline(embedding.inverse_transform(pca.mean_ + step), "query", ax=ax)
    ax.set_title(f"PC {j + 1}, at ±3 standard deviations")
plt.show()

# %% [markdown]
# A plot of the specimens' scores on the leading components is called a **morphospace**. The grey outlines
# are the shapes that lie at those places.

# %%
plot.morphospace(mice, color="group").set_title("The three lines differ in shape, and overlap")
plt.show()

# %% [markdown]
# So the lines do seem to differ in shape. Chapter 9 puts a test behind such an impression.
#
# **Try:** click on a dot, then between dots, then far outside the cloud. Put the other components on the
# axes.
#
# **Notice:** a dot shows that very mouse. Every other place gives a shape too, but only places near the data
# give a bone.

# %%
explorer = sl.widgets.MorphospaceExplorer(mice)
explorer

# %% [markdown]
# The `MorphospaceExplorer` keeps the place that you chose as `scores`, and the shape there as `shape`.

# %%
print(f"{sl.distance(explorer.shape, mice).min():.3f} from the nearest real bone")

# %% [markdown]
# ## How far does it distort?
#
# Every flat map of a curved space gets some distances wrong. For every pair of specimens, divide the
# distance between their vectors by their full Procrustes distance. We do it for the mice, and for random
# figures of five points, which are spread over the whole of their shape space.


# %%
def stretch(shapes):
    true = squareform(sl.pairwise_distances(shapes))
    return true, pdist(sl.ShapeEmbedding().fit_transform(shapes)) / true


scattered = np.random.default_rng(0).normal(size=(76, 5, 2))

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
for ax, (name, shapes) in zip(axes, {"Mice": mice, "Random figures": scattered}.items()):
    true, ratio = stretch(shapes)
    ax.plot(true, ratio, ".", ms=2, color=COLORS["match"])
    ax.axhline(1, color=COLORS["truth"])
    ax.set(title=name, xlabel="full Procrustes distance", ylabel="embedded / true")
    print(f"{name}: from {ratio.min():.2f} to {ratio.max():.2f}")
plt.show()

# %% [markdown]
# For the mice the map is good to one per cent (note the scale). For the random figures it can be badly
# wrong. But no ratio is above 1, in either panel.
#
# ## Why it never overstates a distance
#
# Since $Z^*\mu$ is a number, we can move it to the right: $e(Z) = Z Z^* \mu - \mu$. The matrix $P = Z Z^*$
# projects onto the line through $Z$. For two shapes,
#
# $$\lVert e(Z_1) - e(Z_2) \rVert = \lVert (P_1 - P_2)\,\mu \rVert \le \lVert P_1 - P_2 \rVert_2,$$
#
# where $\lVert \cdot \rVert_2$ is the most that a matrix can lengthen a unit vector. It remains to find
# that. $P_1 - P_2$ acts only in the plane of $Z_1$ and $Z_2$, so it has two non-zero eigenvalues. Their sum
# is its trace, $1 - 1 = 0$. The sum of their squares is the trace of its square,
# $2 - 2\,|Z_1^* Z_2|^2 = 2\sin^2\rho$. So they are $\pm\sin\rho$, and
#
# $$\lVert e(Z_1) - e(Z_2) \rVert \le \sin\rho.$$

# %%
P1, P2 = np.outer(Z[0], Z[0].conj()), np.outer(Z[60], Z[60].conj())
assert np.isclose(np.linalg.norm(P1 - P2, 2), sl.distance(Z[0], Z[60]))

# %% [markdown]
# The embedded distance is a **lower bound** on the true one. If two vectors are far apart, their shapes are
# certainly far apart. The paper does not use this, and chapter 4 builds an exact search on it.
#
# ## Where it breaks
#
# The paper says that each shape gets a point of its own. That fails at a right angle to the mean, where
# $Z^*\mu = 0$: all those shapes land on $-\mu$. Real data come close to this. Tracing an outline in the
# other direction, or mirroring it, takes it most of the way to a right angle.

# %%
flipped = mice.points * [-1, 1]
angles = np.degrees(sl.distance(flipped, embedding.mean_, "riemannian"))
kept = pdist(embedding.transform(flipped)) / squareform(sl.pairwise_distances(flipped))
print(f"mirrored mice lie {angles.mean():.0f}° from the mean, and keep {kept.mean():.0%} of their distances")

# %% [markdown]
# So embed only a sample that is gathered about its mean, and screen it for mirrored specimens first, as
# chapter 8 does.
#
# ## Exercises
#
# **1.** Use the toy's picture to find the length of $e(Z)$ in terms of the angle $\rho$ between $Z$ and the
# mean. Check it on the mice.

# %% tags=["solution"]
with sl.widgets.solution():
    # The origin, the fit and μ make a right triangle with hypotenuse 1, so the length is sin ρ.
    # Distances from the mean itself are not distorted at all.
    assert np.allclose(np.linalg.norm(vectors, axis=1), sl.distance(mice, embedding.mean_))

# %% [markdown]
# **2.** Keep only the six true landmarks, `mice[:, ::10]`. Shape space now has 8 dimensions. How many
# principal components have any variance? Explain the answer.

# %% tags=["solution"]
with sl.widgets.solution():
    # Nine. The eight directions of shape, and a small one along μ, because the embedded space is curved.
    few = PCA().fit(sl.ShapeEmbedding().fit_transform(mice[:, ::10]))
    print(np.sum(few.explained_variance_ > 1e-12))

# %% [markdown]
# **3.** Leave out the shrinking: `sl.align` only turns each pre-shape. Is the distance between aligned
# shapes still a lower bound?

# %% tags=["solution"]
with sl.widgets.solution():
    # No. Two shapes that are each turned onto the mean are not turned onto each other, so it is an upper bound.
    between_aligned = pdist(sl.align(scattered).reshape(76, -1))
    assert (between_aligned >= squareform(sl.pairwise_distances(scattered))).all()

# %% [markdown]
# **4.** Apply `stretch` to random triangles. Explain what you find, with chapter 1's sphere in mind.

# %% tags=["solution"]
with sl.widgets.solution():
    # There is no distortion at all. The embedding of triangles is that sphere of radius ½, and the chord
    # between two of its points is sin ρ.
    assert np.allclose(stretch(scattered[:, :3])[1], 1)

# %% [markdown]
# ## Reading
#
# In the library, this chapter is `shapelab/embedding.py`.
#
# The indexing paper is a short review of shape retrieval in the NHANES II spine radiographs. Its journal
# account is Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical
# image databases*, Medical Image Analysis 14(3), 2010. Section and figure numbers in this course are those
# of the review; this chapter covers its sections 2 to 4.
