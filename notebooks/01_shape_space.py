# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 1. Kendall's shape space
#
# Here are the outlines of three bones: the same vertebra from three mice, as they lay under the camera.
# Which two are most alike?

# %%
import matplotlib.pyplot as plt
import numpy as np

import shapelab as sl
from shapelab import plot
from shapelab.plot import COLORS

mice = sl.datasets.mouse_vertebrae()
ax = plot.gallery(mice[[23, 70, 40]], labels=["first", "second", "third"])
ax.set_title("Three vertebrae, as traced")
plt.show()

# %% [markdown]
# To answer, you turned them in your head, and you ignored where they lay and how large they were. **Shape**
# is what is left of a figure once its position, size and rotation, together its **pose**, are set aside.
# This chapter turns that sentence into arithmetic: a distance between two shapes, a path from one to the
# other, and the mean of many.
#
# ## Points as complex numbers
#
# A figure is a list of $m$ points in a fixed order. The order matters: point 7 of one bone is compared with
# point 7 of another, so the two must *correspond*. We write the point $(x, y)$ as the complex number
# $x + iy$, and the figure as a vector $z$ of $m$ such numbers. Our toy is a right triangle.

# %%
z = np.array([0, 3, 3j])

# %% [markdown]
# Complex numbers pay for themselves at once. Adding $t$ to every point moves the figure. Multiplying by
# $s e^{i\theta}$ scales it by $s$ and turns it by $\theta$. So every figure with the shape of $z$ is
# $cz + t$, for two complex numbers $c \neq 0$ and $t$. This one is twice as large, turned a quarter, and
# moved:

# %%
same = 2j * z + (9 + 1j)
print(same)

# %% [markdown]
# ## Removing position and size
#
# Subtract the mean point, the **centroid**. Then divide by the length of what remains,
# $\lVert z \rVert = \sqrt{\sum_j |z_j|^2}$, which is called the **centroid size**. For the toy, the
# centroid is $1 + i$, the centred points are $-1-i$, $2-i$ and $-1+2i$, and the size is
# $\sqrt{2 + 5 + 5} = \sqrt{12}$.


# %%
def preshape(z):
    centred = z - z.mean()
    return centred / np.linalg.norm(centred)


assert np.isclose(sl.centroid_size(z), np.sqrt(12))
assert np.allclose(preshape(z), sl.preshape(z))

# %% [markdown]
# The result is the **pre-shape**, written with a capital $Z$. It is "pre" because the rotation is still
# there.

# %%
figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
steps = {"As given": lambda z: z, "Centred": lambda z: z - z.mean(), "At unit size: pre-shapes": preshape}
for ax, (title, step) in zip(axes, steps.items()):
    plot.outline(step(z), "query", ax=ax)
    plot.outline(step(same), "match", ax=ax).set_title(title)
plt.show()

# %% [markdown]
# All pre-shapes have length 1, so they lie on a sphere (one of many dimensions). As $\theta$ goes round,
# the turned copies $e^{i\theta} Z$ trace a circle on that sphere, the **orbit** of $Z$. A shape *is* an
# orbit, and **shape space** is the set of all orbits. Of the $2m$ coordinates that we started with,
# position took two, size one and rotation one. Shape space has $2m - 4$ dimensions.
#
# ## Removing rotation: the distance
#
# How far apart are two orbits? The brute-force answer is to try every rotation. Take the pre-shapes $A$ and
# $B$ of two bones, turn $B$, and measure the gap.

# %%
A, B = sl.preshape(mice[5]), sl.preshape(mice[60])
angles = np.radians(np.arange(0, 360, 0.1))
gaps = np.array([np.linalg.norm(A - np.exp(1j * angle) * B) for angle in angles])

# %% [markdown]
# There is no need to search. Write $B^* A = \sum_j \bar B_j A_j$ for the complex inner product, where the
# bar is the complex conjugate. Since $A$ and $B$ have length 1,
#
# $$\lVert A - e^{i\theta} B \rVert^2 = 2 - 2\,\mathrm{Re}\left(e^{-i\theta} B^* A\right).$$
#
# This is least when $\theta$ is the angle of the complex number $B^* A$, and it is then $2 - 2\,|B^* A|$.
# One inner product holds both the best rotation and the gap that remains.

# %%
fit = np.vdot(B, A)  # vdot conjugates its first argument
best_angle, least_gap = np.angle(fit), np.sqrt(2 - 2 * abs(fit))
assert np.isclose(least_gap, gaps.min(), atol=1e-5)

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
left.plot(np.degrees(angles), gaps, color=COLORS["match"])
left.plot(np.degrees(best_angle) % 360, least_gap, "o", color=COLORS["query"])
left.set(
    xlabel="rotation θ of B (degrees)", ylabel="gap from A", title="The formula finds the least gap", ylim=0
)
plot.outline(A, "query", ax=right)
plot.outline(np.exp(1j * best_angle) * B, "match", ax=right).set_title("B (blue), turned onto A")
plt.show()

# %% [markdown]
# Two unit vectors with inner product $\cos\rho$ are an angle $\rho$ apart. So we define the angle between
# two shapes by
#
# $$\cos\rho = |B^* A|, \qquad 0 \le \rho \le \pi/2.$$
#
# Three distances are in use, all named after Procrustes, who made his guests fit his bed. Each is a
# function of $\rho$:
#
# | `metric=` | Value | What it measures |
# |---|---|---|
# | `"riemannian"` | $\rho$ | the arc along the sphere |
# | `"partial"` | $2\sin(\rho/2)$ | the straight gap once $B$ is turned, as above |
# | `"full"`, the default | $\sin\rho$ | the gap once $B$ is turned *and rescaled*, to $(B^*A)\,B$ |

# %%
rho = np.arccos(abs(fit))
for metric, value in {"riemannian": rho, "partial": 2 * np.sin(rho / 2), "full": np.sin(rho)}.items():
    assert np.isclose(sl.distance(mice[5], mice[60], metric), value)
    print(f"{metric:>10}: {value:.4f}")

# %% [markdown]
# For similar shapes they hardly differ, and they always rank shapes in the same order. Now we can answer
# the opening question. The first and the third bone are the closest pair, though they face opposite ways:

# %%
table = sl.pairwise_distances(mice[[23, 70, 40]])
assert table[0, 2] < min(table[0, 1], table[1, 2])
print(table.round(3))

# %% [markdown]
# ## The sphere of triangles
#
# With $m = 3$, shape space has $2 \cdot 3 - 4 = 2$ dimensions, so we can look at it. Kendall showed that it
# is an ordinary sphere, of radius ½, on which the distance along the surface is $\rho$. (This is not the
# sphere of pre-shapes. Here each point is a whole orbit.)
#
# **Try:** make the triangle equilateral. Then flatten it, and push the corner through to the other side.
#
# **Notice:** the two poles are both equilateral, numbered in opposite directions. A mirror image is a
# different shape, and you cannot get to it without crossing the equator of flat triangles.

# %%
explorer = sl.widgets.TriangleExplorer()
explorer

# %% [markdown]
# The `TriangleExplorer` keeps your triangle, and its place on the sphere. Run this again after dragging.

# %%
print(explorer.triangle.round(2).tolist(), explorer.position.round(2))

# %% [markdown]
# ## From one shape to another
#
# The shortest path between two shapes is a **geodesic**. Turn $B$ onto $A$, and follow the great circle
# between them. A fraction $t$ of the way along lies
#
# $$\frac{\sin((1-t)\rho)\,A + \sin(t\rho)\,B}{\sin\rho}.$$

# %%
t = np.linspace(-1, 2, 7)[:, None]
path = (np.sin((1 - t) * rho) * A + np.sin(t * rho) * np.exp(1j * best_angle) * B) / np.sin(rho)
assert np.allclose(path, sl.preshape(sl.geodesic(A, B, t[:, 0])))

# %%
roles = ["other", "other", "query", "other", "match", "other", "other"]
ax = plot.gallery(path, [f"t = {value:g}" for value in t[:, 0]], roles=roles)
ax.set_title("A geodesic from A to B. Going past its ends makes a caricature of the difference")
plt.show()

# %% [markdown]
# ## The mean
#
# Averaging raw coordinates would average the poses too. Instead, take the shape $\mu$ that is nearest to
# all $n$ pre-shapes $Z_1, \dots, Z_n$, in the sense of the least $\sum_i \sin^2\rho_i$. That is the same as
# the greatest
#
# $$\sum_i \cos^2\rho_i = \sum_i |Z_i^* \mu|^2 = \mu^* \Big(\sum_i Z_i Z_i^*\Big) \mu,$$
#
# and the unit vector that maximises such a form is the matrix's leading eigenvector. It is called the
# **full Procrustes mean**. No rotation had to be found first, because $Z Z^*$ is the same all along an
# orbit.

# %%
Z = sl.preshape(mice)  # one pre-shape in each row
mean = np.linalg.eigh(Z.T @ Z.conj()).eigenvectors[:, -1]
assert sl.distance(mean, sl.mean_shape(mice)) < 1e-10

# %% [markdown]
# To **align** a sample is to turn each pre-shape onto the mean. What then still varies is shape.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
plot.outline(Z, lw=0.5, ax=left).set_title(f"{len(Z)} pre-shapes")
plot.overlay(mice, ax=right).set_title("The same, aligned, under their mean")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The distance trusts the numbering completely. The same bone is very far from itself if its points are
# counted from another start, or if it was photographed from behind:

# %%
print(f"the most distant other mouse: {sl.distance(mice[5], mice).max():.2f}")
print(f"itself, counted from point 10: {sl.distance(mice[5], np.roll(mice[5], -10, axis=0)):.2f}")
print(f"itself, mirrored: {sl.distance(mice[5], mice[5] * [-1, 1]):.2f}")

# %% [markdown]
# `reflect=True` allows mirror images, and chapter 8 deals with arbitrary starts. The mean can fail too: a
# sample that is spread evenly over shape space has no centre, as exercise 3 shows.
#
# ## Exercises
#
# **1.** By hand, find $\rho$ between an equilateral triangle and the flat triangle $(-1, 0, 1)$. Does the
# sphere agree?

# %% tags=["solution"]
with sl.widgets.solution():
    # With w = exp(2πi/3), the pre-shapes are (1, w, w²)/√3 and (−1, 0, 1)/√2. So cos ρ = |w² − 1|/√6 = √3/√6,
    # and ρ is 45°: on a sphere of radius ½, the way from a pole to the equator.
    equilateral = np.exp(2j * np.pi * np.arange(3) / 3)
    assert np.isclose(sl.distance(equilateral, np.array([-1, 0, 1 + 0j]), "riemannian"), np.pi / 4)

# %% [markdown]
# **2.** The full distance is the residual of a regression. Fit $A \approx cB$ with `np.linalg.lstsq`, and
# check both $c$ and the residual against this chapter's formulas.

# %% tags=["solution"]
with sl.widgets.solution():
    (c,), (squares,), *_ = np.linalg.lstsq(B[:, None], A)
    assert np.isclose(c, np.vdot(B, A)) and np.isclose(np.sqrt(squares), np.sin(rho))

# %% [markdown]
# **3.** What is the mean of the two equilateral triangles? Think of the sphere first, and then look at the
# eigenvalues.

# %% tags=["solution"]
with sl.widgets.solution():
    # They are the poles. From any point, the two angles add up to 90°, so their sin² add up to 1: every shape
    # is as good a mean as any other. The two leading eigenvalues tie, and sl.mean_shape refuses.
    poles = sl.preshape([equilateral, equilateral.conj()])
    assert np.allclose(np.linalg.eigvalsh(poles.T @ poles.conj()), [0, 1, 1])

# %% [markdown]
# **4.** Draw 20,000 triangles whose corners are independent standard normal points. They fall uniformly on
# the sphere. What share of them is obtuse?

# %% tags=["solution"]
with sl.widgets.solution():
    corners = np.random.default_rng(0).normal(size=(20_000, 3, 2))
    squared_sides = np.sum((corners - np.roll(corners, 1, axis=1)) ** 2, axis=2)
    obtuse = 2 * squared_sides.max(axis=1) > squared_sides.sum(axis=1)
    assert abs(obtuse.mean() - 3 / 4) < 0.01  # three quarters

# %% [markdown]
# ## Reading
#
# In the library, this chapter is `shapelab/kendall`: `preshapes.py`, `distances.py`, `mean.py` and
# `alignment.py`.
#
# The standard text is I. L. Dryden and K. V. Mardia, *Statistical Shape Analysis* (Wiley, 1998). The mouse
# vertebrae come from it, and are the data of P. O'Higgins and D. Johnson.
