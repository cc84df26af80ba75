# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 3. Retrieval by whole and partial shape
#
# An **osteophyte** is a spur of bone at the rim of a vertebra, and a sign of disease. The NHANES II survey
# holds 17,000 radiographs of the spine, far too many to grade by hand. The indexing paper asks whether
# shape can stand in for the grade: given one vertebra, do its nearest shapes have spurs like its own?
#
# The paper's outlines and grades are not public. **The graded vertebrae in this chapter are simulated**, to
# the paper's description. They show how the method behaves, and are no evidence about patients. Real bones
# follow at the end, and chapter 10 repeats the experiment on 42,000 real graded vertebrae.

# %%
import matplotlib.pyplot as plt
import numpy as np

import shapelab as sl
from shapelab import plot
from shapelab.datasets import OSTEOPHYTE
from shapelab.plot import COLORS

vertebrae = sl.align(sl.datasets.simulate_vertebrae())  # upright, which is easier on the eye
print(vertebrae)

# %%
films = sl.datasets.simulate_radiographs(30)
film = films[films.meta["grade"] == 3][:1]
spur = film[0][list(OSTEOPHYTE)]
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
plot.outline(film, image=film.images[0], ax=left).set_title("A simulated radiograph")
plot.outline(film, ax=right).set_title("Its 34 points (after the paper's figure 1)")
right.plot(*film[0].T, ".", color=COLORS["match"])
right.plot(*spur.T, "o-", lw=3, color=COLORS["query"])
for text, point, offset in [
    ("osteophyte", 18, (45, -4)),
    ("end plate", 4, (-20, -18)),
    ("front", 13, (10, 0)),
]:
    right.annotate(text, film[0][point], offset, textcoords="offset points")
plt.show()

# %% [markdown]
# Grades run from 0, no spur, to 5, a long bent one that bridges the disc. As in real grading, neighbouring
# grades overlap.

# %%
members = [np.flatnonzero(vertebrae.meta["grade"] == grade) for grade in range(6)]
examples = [i[sl.distance(vertebrae[i], sl.mean_shape(vertebrae[i])).argmin()] for i in members]
ax = plot.gallery(vertebrae[examples], [f"grade {grade}" for grade in range(6)])
ax.set_title("A typical simulated vertebra of each grade")
plt.show()

# %% [markdown]
# ## Nearest shapes, by brute force
#
# A **query** is the shape that we search with. To find its $k$ nearest neighbours, measure its distance to
# every stored shape, and sort.

# %%
query = vertebrae[examples[3]]
nearest = np.argsort(sl.distance(query, vertebrae))[:6]

# %% [markdown]
# `ShapeIndex` gives the same answer. In a large sample it skips most of the shapes, which is the subject
# of chapter 4. The first hit is the query itself, since it is one of the stored shapes.

# %%
hits = sl.ShapeIndex().fit(vertebrae).query(query, k=6)
assert (hits.indices == nearest).all()
print(hits.to_frame()[["id", "distance", "grade"]].round(3).to_string(index=False))

# %% [markdown]
# ## Part of a shape
#
# The spur is only 7 points out of 34. The other 27 vary too, in ways that say nothing about disease, and
# they have most of the vote. So give each point $j$ a **weight** $w_j$. The paper's weighted distance is
#
# $$d_w(Z_1, Z_2) = \lVert W\,(e(Z_1) - e(Z_2)) \rVert,$$
#
# where $W$ is the diagonal matrix of the weights, and $e$ is the embedding of chapter 2. The paper uses 1
# on the spur and 0.1 elsewhere.
#
# A toy shows how strong that is. Distances add in squares. A change of 1 at each of 7 points with weight 1
# contributes 7, and the same change at the other 27 contributes $27 \times 0.1^2 = 0.27$. The spur's share
# of the vote goes from 21% to 96%.

# %%
weights = np.where(np.isin(np.arange(34), OSTEOPHYTE), 1, 0.1)
print(f"{7 / 34:.0%} → {7 / np.sum(weights**2):.0%}")

# %%
vectors = sl.ShapeEmbedding().fit_transform(vertebrae).view(complex)
by_hand = np.linalg.norm(weights * (vectors - vectors[examples[3]]), axis=1)
index = sl.ShapeIndex(metric="embedding", weights=weights).fit(vertebrae)
assert np.allclose(index.query(query, k=6).distances, np.sort(by_hand)[:6])

# %% [markdown]
# ## The paper's experiment
#
# Take 94 graded shapes. Choose five queries of grade 0 and five of grade 3, and rank all 94 for each, by
# whole and by weighted distance. As in the paper, a query is one of the 94, so rank 1 is always right.

# %%
graded = vertebrae[:94]
grade = graded.meta["grade"].to_numpy()
queries = {g: graded[np.flatnonzero(grade == g)[:5]] for g in (0, 3)}
indexes = {
    "whole": sl.ShapeIndex("embedding").fit(graded),
    "weighted": sl.ShapeIndex("embedding", weights).fit(graded),
}

# %% [markdown]
# Three running means judge a ranking. Among the first $i$ hits, **AG** is the average grade, which should
# stay near the query's. **APD** is the average amount by which hits are graded too high, and **AND** the
# average amount by which they are too low; both should stay near 0. For a query of grade 3 whose hits have
# grades 3, 5 and 1, at rank 3 they are $9/3$, $2/3$ and $2/3$:

# %%
print(sl.evaluation.grade_curves(3, [3, 5, 1]).round(2))

# %%
curves = {
    (g, name): sl.evaluation.grade_curves(g, grade[index.query(queries[g], k=94).indices])
    for g in queries
    for name, index in indexes.items()
}

# %%
figure, axes = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")
for name, color in {"whole": COLORS["other"], "weighted": COLORS["match"]}.items():
    axes[0].plot(curves[0, name]["AG"], color=color, label=name)
    axes[1].plot(curves[3, name]["AG"], color=color, label=name)
    axes[2].plot(curves[3, name]["AND"], color=color, label=f"AND, {name}")
    axes[2].plot(curves[3, name]["APD"], "--", color=color, label=f"APD, {name}")
for ax, title, ideal in zip(axes, ["Grade 0: AG", "Grade 3: AG", "Grade 3: APD and AND"], [0, 3, 0]):
    ax.axhline(ideal, color=COLORS["truth"], lw=1)
    ax.set(title=title, xlabel="rank", ylabel="grades")
    ax.legend()
figure.suptitle("The paper's figure 2, on simulated vertebrae. Green is the ideal")
plt.show()

# %%
for (g, name), curve in curves.items():
    print(f"grade {g}, {name:>8}, at rank 10:", curve.loc[10].round(2).to_dict())
assert curves[0, "weighted"]["AG"][10] < curves[0, "whole"]["AG"][10]
assert curves[3, "weighted"]["AND"][10] < curves[3, "whole"]["AND"][10]

# %% [markdown]
# As in the paper, weighting keeps the average grade nearer the query's, and retrieves fewer grades that are
# too low. The paper finds that at every rank; here, with grade 0, the first few ranks are a tie. By rank 94
# every shape has been retrieved, so the curves must meet. The paper's figures 3 and 4 show single rankings:

# %%
for g, number in {0: 3, 3: 4}.items():
    figure, axes = plt.subplots(2, figsize=(7.5, 3.8), layout="constrained")
    for ax, (name, index) in zip(axes, indexes.items()):
        plot.matches(queries[g][1], graded, index.query(queries[g][1], k=6), "grade", ax=ax)
        ax.set_title(f"By {name} shape", loc="left", size=10)
    figure.suptitle(
        f"The paper's figure {number}, simulated: a query of grade {g}, itself, and the next five"
    )
plt.show()

# %% [markdown]
# The whole-shape hits share the query's proportions, and the weighted ones its corner. Among all 2,812
# shapes, closer matches can be found, as in the paper's figure 7:

# %%
index = sl.ShapeIndex("embedding", weights).fit(vertebrae)
figure, axes = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
for ax, i in zip(axes, [examples[1], examples[4]]):
    plot.matches(vertebrae[i], vertebrae, index.query(vertebrae[i], k=11), "grade", columns=4, ax=ax)
figure.suptitle("Two weighted queries among 2,812 simulated vertebrae")
plt.show()

# %% [markdown]
# ## Weights, exactly
#
# The paper's distance aligns each *whole* shape to the mean, and applies the weights afterwards. The
# library's default, `metric="full"`, applies them first. It centres a shape on the centroid $c$ weighted by
# $w_j^2$, forms $w_j\,(z_j - c)$, and takes the Procrustes distance of that. So the alignment, too, listens
# to the part that matters, and no mean is involved.

# %%
z = sl.preshape(vertebrae[:2])
weighted = weights * (z - np.average(z, axis=1, weights=weights**2)[:, None])
a, b = weighted / np.linalg.norm(weighted, axis=1, keepdims=True)
assert np.isclose(np.sqrt(1 - abs(np.vdot(a, b)) ** 2), sl.distance(z[0], z[1], weights=weights))

# %% [markdown]
# ## Real bones
#
# The mice of chapter 2 came from three lines. How often is a bone's nearest other bone from the same line?

# %%
mice = sl.datasets.mouse_vertebrae()
line = mice.meta["group"].to_numpy()
mouse_index = sl.ShapeIndex().fit(mice)
neighbour = mouse_index.query(mice, k=2).indices[:, 1]
print(f"{np.mean(line[neighbour] == line):.0%}, against {np.mean(line[:, None] == line):.0%} by chance")

# %% [markdown]
# **Try:** pick a query, and drag the tip of its long process. Reset, choose *paint*, and brush over that
# process alone. Click a result.
#
# **Notice:** with part of the outline painted, the hits agree closely there and are free elsewhere. The
# explorer takes any sample: try `vertebrae`.

# %%
explorer = sl.widgets.QueryExplorer(mice)
explorer

# %% [markdown]
# The `QueryExplorer` keeps your `query`, the `weights` that you painted, and the `hits`. Run this again after
# changing it.

# %%
explorer.hits.to_frame()[["id", "distance", "group"]].head(3).round(3)

# %% [markdown]
# ## Where it fails
#
# Weights help only if you know where to put them. On the wrong corner they do harm. Here is how often the
# nearest other simulated vertebra has exactly the query's grade:


# %%
def agreement(weights, metric="embedding"):
    grades = vertebrae.meta["grade"].to_numpy()
    neighbour = sl.ShapeIndex(metric, weights).fit(vertebrae).query(vertebrae, k=2).indices[:, 1]
    return np.mean(grades[neighbour] == grades)


scores = {
    "none": agreement(None),
    "on the spur": agreement(weights),
    "opposite it": agreement(np.roll(weights, 17)),
}
assert scores["opposite it"] < scores["none"] < scores["on the spur"]
print({name: f"{score:.2f}" for name, score in scores.items()})

# %% [markdown]
# Even the right weights stay well short of 1, because grades overlap. A search also always returns $k$
# hits, however unlike the query they are: read the distances, and not only the ranks.
#
# Nor need there be a right place for the weights. For the real fractures of chapter 10, hand-picked ones do no
# better than the whole shape, and weights that are learnt from graded examples do.
#
# ## Exercises
#
# **1.** Show that AG − (the query's grade) = APD − AND at every rank.

# %% tags=["solution"]
with sl.widgets.solution():
    # Every difference is its positive part minus its negative part, and a mean is linear.
    curve = curves[3, "whole"]
    assert np.allclose(curve["AG"] - 3, curve["APD"] - curve["AND"])

# %% [markdown]
# **2.** Is 0.1 a good weight for the other points? Try values from 0 to 1, with both metrics.

# %% tags=["solution"]
with sl.widgets.solution():
    # Any small weight does about as well, and all do better than 1, which is no weighting.
    for rest in [0, 0.1, 0.3, 1]:
        trial = np.where(weights == 1, 1, rest)
        print(f"{rest:>3}: the paper's {agreement(trial):.2f}, exact {agreement(trial, 'full'):.2f}")

# %% [markdown]
# **3.** Which part of a mouse's vertebra tells its line best? Put the weight on each of its six arcs of ten
# points in turn. Weights that are given to `query` need no new index.

# %% tags=["solution"]
with sl.widgets.solution():
    for arc in range(6):
        trial = np.where(np.arange(60) // 10 == arc, 1, 0.1)
        neighbour = mouse_index.query(mice, k=2, weights=trial).indices[:, 1]
        print(f"points {10 * arc} to {10 * arc + 9}: {np.mean(line[neighbour] == line):.0%}")
    # With 76 mice, each figure is uncertain by about 5 points, and the best of six flatters itself.

# %% [markdown]
# ## Reading
#
# In the library, the paper's distance is `Euclidean` in `shapelab/index/metrics.py`, between rows from `weigh` in
# `embedding.py`. The exact one is `Procrustes`, and begins with the `weights` of `preshape`.
# `evaluation.py` has the three running means.
#
# Sections 4 and 6.1 of the indexing paper, which is cited in chapter 2.
