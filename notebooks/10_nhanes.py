# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 10. A case study: 42,000 graded vertebrae
#
# Is any of this any use? Chapter 3 retrieved vertebrae by their grade, but we had simulated both. Here are real
# ones. In 2013 and 2014 the US survey NHANES scanned the spines of 3,321 people aged 40 and over. Software
# outlined each vertebra from T4 to L4, and a trained reader adjusted the points and graded any **fracture**, from
# 0 (none) to 3 (severe). A fractured vertebra has collapsed: into a wedge, or in the middle of its end plates.
#
# We ask what the indexing paper asked of an earlier survey: do a vertebra's nearest shapes share its grade? Then
# we set the course's methods against what a clinic does already. **None of this is a diagnosis.** The reader who
# graded a vertebra also placed its points, so they agree better than they would on new scans.
#
# The first run downloads 15 MB.

# %% tags=["nbval-ignore-output"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.linalg import eigh
from sklearn.metrics import average_precision_score, precision_recall_curve

import shapelab as sl
from shapelab import plot
from shapelab.evaluation import grade_curves, retrieval_scores
from shapelab.plot import COLORS

vertebrae = sl.datasets.fetch_nhanes()
index = sl.ShapeIndex().fit(vertebrae)

# %%
meta = vertebrae.meta
grade, fractured = meta["grade"].to_numpy(), meta["grade"].to_numpy() > 0
print(vertebrae)
print("of each grade:", np.bincount(grade).tolist())


# %%
def most_typical(shapes):
    return shapes[[sl.distance(shapes, sl.mean_shape(shapes)).argmin()]]


typical = sl.concatenate([most_typical(vertebrae[grade == g]) for g in range(4)])
ax = plot.gallery(sl.align(typical), [f"grade {g}" for g in range(4)])
ax.figure.set_size_inches(7, 2.4)
ax.set_title("A typical vertebra of each grade. The front of the body is on the right")
plt.show()

# %%
ax = plot.morphospace(vertebrae, "grade")
ax.figure.set_size_inches(8, 4.2)
ax.set_title("Fractures lie at the flat end, but so do many sound vertebrae")
plt.show()

# %% [markdown]
# Under 1% are fractured. So a method that always says "sound" is 99% right, and accuracy will tell us nothing.
#
# ## Screen

# %% tags=["nbval-ignore-output"]
report = sl.screen(vertebrae)

# %%
faults = report[["mirrored", "duplicate", "swapped", "misplaced", "outlier"]].map(bool)
faults.groupby(meta["grade"]).sum()

# %% [markdown]
# The tracing is clean: next to no point is out of place. But most severe fractures are *outliers*. To drop whatever
# `screen` marks would be to drop the disease. We keep everything.
#
# ## Holding out by subject
#
# One person's vertebrae resemble one another, and someone with one fracture often has another. So a search can
# score well by finding the same patient, which helps no doctor.

# %%
subject = meta["subject"].to_numpy()
for n in 130, 1300, len(vertebrae):
    nearest = index.query(vertebrae[:130], k=1, where=np.arange(len(vertebrae)) < n, exclude="id").indices[
        :, 0
    ]
    print(
        f"among {n:>6,} vertebrae, {np.mean(subject[nearest] == subject[:130]):.0%} of first hits are the same person"
    )

# %% [markdown]
# That happens often in a small archive, and hardly at all in this whole one. `exclude="subject"` forbids it, and
# `where=` limits the hits to any part of the archive. Both are exact. We also deal the *people* into two halves.
# Whatever is learnt comes from the first, and every query from the second.

# %%
people = np.random.default_rng(0).permutation(np.unique(subject))
train = np.isin(subject, people[::2])
queries = vertebrae[~train & fractured]
hits = index.query(queries, k=10, exclude="subject")
assert (subject[hits.indices] != queries.meta[["subject"]].to_numpy()).all()

# %% [markdown]
# ## Scores
#
# Call a hit right if it is fractured, as these queries are. **Precision at $k$** is the share of the $k$ hits
# that are right. **Average precision** also rewards putting them first: it adds up the precision at the rank of
# each right hit, and divides by the most right hits that there could have been. For the hits right, wrong, right,
# that is $(1/1 + 2/3) / 3$. Neither means anything without the score of a random ranking beside it.

# %%
scores = retrieval_scores(True, fractured[hits.indices], fractured)
assert np.isclose(scores.loc["precision", "score"], fractured[hits.indices].mean())
scores.round(3)

# %% [markdown]
# About thirty times chance, and yet most hits are sound. The whole shape attends to proportions that differ from
# level to level, and from person to person.
#
# ## Weights, by hand and learnt
#
# The paper's remedy is to weigh the part that matters. A clinician would point to the middle of the end plates,
# or to the two front corners.

# %%
plates = np.where(np.isin(range(52), np.r_[5:12, 35:42]), 1, 0.1)
corners = np.where(np.isin(range(52), np.r_[13:18, 27:32]), 1, 0.1)

# %% [markdown]
# Or let the first half of the people choose. Among the embedding's vectors, **Fisher's discriminant** is the
# direction $a$ with the most variance between the classes for its variance within them,
# $a^\top B a / a^\top S a$. Append that one coordinate to the embedding, and scale both parts to vary by 1 within
# a class. The result is a matrix $W$, and the distance $\|W(e_1 - e_2)\|$ is as exact and as quick to search as
# any other.

# %%
vectors = sl.ShapeEmbedding().fit_transform(vertebrae)


def learnt_weights(labels):
    centres = pd.DataFrame(vectors[train]).groupby(labels[train]).transform("mean").to_numpy()
    S, B, identity = np.cov((vectors[train] - centres).T), np.cov(centres.T), np.eye(104)
    ridge = 1e-3 * S.trace() / 104 * identity  # since no shape varies in position or pose
    count = len(set(labels)) - 1
    directions = eigh(B, S + ridge)[1][:, -count:].T  # each has aᵀ S a = 1
    return np.vstack([identity / np.sqrt(S.trace()), directions / np.sqrt(count)])


# %%
weights = {"whole": None, "end plates": plates, "front corners": corners, "learnt": learnt_weights(fractured)}
indexes = {name: sl.ShapeIndex("embedding", W).fit(vertebrae) for name, W in weights.items()}
precision = pd.Series(
    {name: fractured[each.query(queries, exclude="subject").indices].mean() for name, each in indexes.items()}
)
assert precision[["end plates", "front corners"]].max() < precision["whole"] + 0.01
assert precision["learnt"] > 0.35
precision.round(2)

# %% [markdown]
# **The paper's hand-picked weights do not help here.** An osteophyte is a local thing. A fracture changes the
# proportions of the whole body, and no set of points holds it. The learnt weights do help.
#
# ## The paper's figures, on real grades
#
# Its figure 2 follows the average grade of the hits down the ranking, as in chapter 3.

# %%
asked = {g: vertebrae[~train & (grade == g)][:500] for g in range(4)}
curves = {
    (g, name): grade_curves(g, grade[indexes[name].query(asked[g], k=40, exclude="subject").indices])
    for g in asked
    for name in ["whole", "end plates", "learnt"]
}

# %%
figure, axes = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")
for name, role, style in [("whole", "other", "-"), ("end plates", "query", "--"), ("learnt", "match", "-")]:
    for ax, g, measure in zip(axes, [0, 3, 3], ["AG", "AG", "AND"]):
        ax.plot(curves[g, name][measure], style, color=COLORS[role], label=name)
        ax.set(title=f"Grade {g}: {measure}", xlabel="rank", ylabel="grades")
for ax, ideal in zip(axes, [0, 3, 0]):
    ax.axhline(ideal, color=COLORS["truth"], lw=1)
axes[0].set_ylim(-0.01, 0.1)
axes[0].legend()
figure.suptitle("The paper's figure 2, on NHANES. Green is the ideal")
plt.show()

# %%
pd.Series({key: curve.loc[10, "AG"] for key, curve in curves.items()}).unstack().rename_axis(
    "AG at 10, for grade"
).round(1)

# %% [markdown]
# The hits' grade rises with the query's, but always falls short. There are only 25 vertebrae of grade 3, so their
# neighbours soon run out; and for each mild fracture there are over a hundred sound vertebrae, some of which look
# the same. (APD, the excess, is 0 for grade 3, which is the highest.) Figures 3 and 4 show single rankings:

# %%
for g, number in {0: 3, 3: 4}.items():
    figure, axes = plt.subplots(2, figsize=(7.5, 3.8), layout="constrained")
    for ax, name in zip(axes, ["whole", "learnt"]):
        query = most_typical(asked[g])
        plot.matches(query, vertebrae, indexes[name].query(query, k=5, exclude="subject"), "grade", ax=ax)
        ax.set_title(f"By {name} shape" if name == "whole" else "By learnt weights", loc="left", size=10)
    figure.suptitle(f"The paper's figure {number}: a query of grade {g}, and five vertebrae of other people")
plt.show()

# %%
figure, axes = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
for ax, g in zip(axes, [1, 2]):
    query = most_typical(asked[g])
    plot.matches(
        query, vertebrae, indexes["learnt"].query(query, 11, exclude="subject"), "grade", columns=4, ax=ax
    )
    ax.set_title(f"A query of grade {g}", size=10)
figure.suptitle("The paper's figure 7, with learnt weights")
plt.show()

# %% [markdown]
# Figures 5 and 6 count the tree's work, as in chapter 4. The paper stopped at 2,812 shapes.


# %%
def cost(n, k):
    tree = sl.ShapeIndex("embedding", plates, leaf_size=4, algorithm="tree").fit(vertebrae[:n])
    hits = tree.query(vertebrae[-400:], k)
    tests = hits.node_tests.mean()
    return tests, 100 * tests / hits.total_nodes, 100 * hits.leaves.mean() / hits.total_leaves


sizes = [434, 1089, 2812, 10_000, 41_000]
costs = {k: np.array([cost(n, k) for n in sizes]).T for k in (10, 20)}
assert all((np.diff(each[1:]) < 0).all() for each in costs.values())
print(f"node tests grow like n^{np.polyfit(np.log(sizes), np.log(costs[10][0]), 1)[0]:.1f}")

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
for k, style, role in [(10, "o-", "match"), (20, "s--", "query")]:
    for ax, share in zip(axes, costs[k][1:]):
        ax.semilogx(sizes, share, style, color=COLORS[role], label=f"k = {k}")
axes[0].set(title="Node tests (the paper's figure 5)", xlabel="vertebrae", ylabel="% of all nodes", ylim=0)
axes[1].set(title="Surviving leaves (figure 6)", xlabel="vertebrae", ylabel="% of all leaves", ylim=0)
axes[0].legend()
plt.show()

# %% [markdown]
# **The sub-linear cost reproduces** on real bones.
#
# ## Against the clinic
#
# A clinic measures three heights: at the back, in the middle and at the front. It asks by how much the front or
# the middle falls short of the back, and the back of its neighbours'. The greatest of those is the **deformity**.

# %%
z = vertebrae.points @ [1, 1j]
back, middle, front = (
    pd.Series(np.abs(z[:, top] - z[:, bottom])) for top, bottom in [(0, 46), (8, 38), (14, 30)]
)
neighbours = pd.concat([back.groupby(subject).shift(step) for step in (1, -1)], axis=1).mean(axis=1)
deformity = (1 - pd.concat([front / back, middle / back, back / neighbours], axis=1)).max(axis=1)

# %% [markdown]
# Each of our methods can rank the second half by suspicion too: by how many of 30 hits from the first half are
# fractured; by a classifier's probability; or by how improbable a shape is among sound vertebrae. In the models,
# each person is one unit.

# %% tags=["nbval-ignore-output"]
test = vertebrae[~train]
classifier = sl.ShapeClassifier().fit(vertebrae[train], fractured[train], unit="subject")
density = sl.ShapeModel().fit(vertebrae[train & ~fractured], unit="subject")
suspicion = {
    "height ratios": deformity[~train],
    "classifier": classifier.predict_proba(test)[:, 1],
    "retrieval": fractured[indexes["learnt"].query(test, k=30, where=train).indices].mean(axis=1),
    "density": -density.score_samples(test),
}

# %%
found = pd.Series({name: average_precision_score(fractured[~train], s) for name, s in suspicion.items()})
assert abs(found["classifier"] - found["height ratios"]) < 0.03
assert found["density"] < 0.1 < 0.5 < found["retrieval"] < found["height ratios"]
figure, ax = plt.subplots(figsize=(6.5, 3.8), layout="constrained")
for (name, s), role, style in zip(
    suspicion.items(), ["mean", "match", "query", "other"], ["-", "-", "--", ":"]
):
    right, recalled, _ = precision_recall_curve(fractured[~train], s)
    ax.plot(recalled[:-1], right[:-1], style, color=COLORS[role], label=f"{name}: {found[name]:.2f}")
ax.set(xlabel="share of the fractures found", ylabel="share of the alarms that are fractures")
ax.set_title("No method clearly beats three heights and a ruler")
ax.legend(title="average precision")
plt.show()

# %% [markdown]
# **The classifier ties with the height ratios, and retrieval does a little worse.** That is no great surprise,
# since the grades are themselves defined by loss of height. What retrieval adds is the cases: a reader can look
# at the hits, and at what became of them.
#
# **The density fails.** A fracture is an ordinary change, a flattening, carried too far. The density is most
# alarmed by changes that never happen, such as a small kink in the tracing. Chapter 6 showed the same on the
# mice: improbable and extreme are different things.
#
# ## Age and sex
#
# Among the sound vertebrae, does shape differ with age and sex? A person's thirteen vertebrae are one unit, and
# the level must be adjusted for.

# %% tags=["nbval-ignore-output"]
sound = vertebrae[~fractured]
table = sl.anova(sound, "level + age + sex", random_state=0, unit="subject")

# %%
assert table["p"].max() == 0.001
table[["df", "r2", "p"]].round(3)

# %% [markdown]
# With so many people, even a slight effect is beyond chance, so read $R^2$. The level explains a third, and age
# about 1%. To see *where*, take the lumbar vertebrae alone, since `local_differences` adjusts for nothing.

# %%
lumbar = sound[sound.meta["level"] >= "L1"]
decades = lumbar[(lumbar.meta["age"] < 50) | (lumbar.meta["age"] >= 70)]
groups = np.where(decades.meta["age"] < 50, "40 to 49", "70 and over")
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
plot.differences(lumbar, sl.local_differences(lumbar, "sex", random_state=0, unit="subject"), ax=left)
plot.differences(decades, sl.local_differences(decades, groups, random_state=0, unit="subject"), ax=right)
left.set_title("Men's vertebrae are deeper for their height")
right.set_title("So are older people's")
plt.show()

# %% [markdown]
# Nearly every point is significant, so it is the arrows that say where. And these are different people at
# different ages: the older ones were also born earlier.
#
# ## Explore
#
# This `QueryExplorer` holds the whole archive, and leaves out the query's own subject.
#
# **Try:** press *Next* to go from one severe fracture to another. Under *Only*, type `grade=0`, to see the sound
# vertebrae that look most like it, or `level=T12`. Paint an end plate.
#
# **Notice:** the nearest sound vertebrae of a mild fracture can hardly be told from it.

# %%
explorer = sl.widgets.QueryExplorer(vertebrae, label="grade")
explorer.find, explorer.leave_out = "grade=3", "subject"
explorer

# %% [markdown]
# ## Exercises
#
# **1.** Can shape tell a vertebra's level? Score retrieval by level, with the whole shape and with weights learnt
# for it.

# %% tags=["solution"]
with sl.widgets.solution():
    level, some = meta["level"].to_numpy(), test[::10]
    for name, W in {"whole": None, "learnt": learnt_weights(level)}.items():
        hits = sl.ShapeIndex("embedding", W).fit(vertebrae).query(some, exclude="subject")
        print(
            name,
            retrieval_scores(some.meta["level"], level[hits.indices], level)
            .loc["precision"]
            .round(2)
            .tolist(),
        )

# %% [markdown]
# **2.** Toss a coin for each of 200 people, and test that made-up group with and without `unit="subject"`. How
# often does each find a difference?

# %% tags=["solution"]
with sl.widgets.solution():
    few, rng = sound[np.isin(sound.meta["subject"], people[:200])], np.random.default_rng(0)
    person, p = pd.factorize(few.meta["subject"])[0], []
    for _ in range(20):
        tossed = few.replace(meta={"coin": (rng.random(200) < 0.5)[person]})
        p.append([sl.anova(tossed, "coin", 99, rng, unit=u).loc["coin", "p"] for u in (person, None)])
    print(np.mean(np.array(p) <= 0.05, axis=0))  # with units, about one in twenty

# %% [markdown]
# **3.** The density fails because it attends to detail. Does the plain distance from the mean of the same level
# do better?

# %% tags=["solution"]
with sl.widgets.solution():
    apart = np.zeros(len(vertebrae))
    for rows in meta.groupby("level", observed=True).indices.values():
        apart[rows] = sl.distance(vertebrae[rows], sl.mean_shape(vertebrae[rows[train[rows]]]))
    print(f"{average_precision_score(fractured[~train], apart[~train]):.1f}")
    # Far better, and still short of the ratios: it is as alarmed by a tall vertebra as by a flat one.

# %% [markdown]
# ## Reading
#
# In the library, `shapelab/datasets/real.py` fetches the data, `Filter` in `index/search.py` strikes out hits, and
# `evaluation.py` the scores.
#
# - The data are those of the US National Center for Health Statistics, NHANES 2013–2014. They are for
#   statistical analysis only, and nobody may try to identify a participant.
# - Genant, Wu, van Kuijk and Nevitt, *Vertebral fracture assessment using a semiquantitative technique*,
#   J. Bone Miner. Res. 8 (1993): the grades.
# - Section 6 of the indexing paper, which is cited in chapter 2.
