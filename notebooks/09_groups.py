# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 9. Do the groups differ, and where?
#
# Two lines of mice were bred for large and for small bodies, and a third was left alone. Did that change the
# *shape* of their vertebrae? The means differ, but so would the means of any two handfuls of mice. This chapter
# asks whether a difference is more than chance, what it goes with, and where on the bone it lies. One idea answers
# all three: shuffle.

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import shapelab as sl
from shapelab import plot
from shapelab.plot import COLORS

mice = sl.datasets.mouse_vertebrae()
plot.morphospace(mice, "group", regions="ellipse").set_title("Three lines of mice overlap, but not wholly")
plt.show()

# %% [markdown]
# ## A permutation test by hand
#
# Take three large mice and three small ones. Align them, and write each as a row of the matrix $Y$, less the
# average row. The **sum of squares** $\|Y\|^2$ is all the variation that there is to explain.

# %%
six = mice[[30, 31, 32, 53, 54, 55]]
Y = sl.align(six).points.reshape(6, -1)
Y -= Y.mean(axis=0)
print(six.meta["group"].tolist())

# %% [markdown]
# Replace each mouse by the mean of its group. The sum of squares of these **fitted** rows is the part that the
# groups explain, and its share of the whole is $R^2$.


# %%
def share(first_three):
    inside = np.isin(range(6), first_three)
    fitted = np.where(inside[:, None], Y[inside].mean(axis=0), Y[~inside].mean(axis=0))
    return np.sum(fitted**2) / np.sum(Y**2)


print(f"R² = {share([0, 1, 2]):.2f}")

# %% [markdown]
# Is that much? Suppose that breeding did nothing to shape. Then the labels are arbitrary, and any three of the
# six might as well have been the large ones. There are 20 ways to choose them, so try them all.

# %%
shares = np.array([share(three) for three in combinations(range(6), 3)])
p = np.mean(shares >= share([0, 1, 2]) - 1e-12)
print(np.sort(shares)[::2].round(2), f"p = {p:.2f}")

# %% [markdown]
# Each value comes twice, since a choice and its opposite make the same groups. The **$p$-value** is the fraction
# of the arrangements, the real one included, that explain at least as much. With three in each group it can never
# be under 2/20, however plain the difference.
#
# This is a **permutation test**. It needs no Gaussian, and it does not mind that there are more coordinates than
# mice. It does need the specimens to be independent. Two digitisings of one bone, or its left and right sides,
# are one specimen: average them first.
#
# With all 76 mice there are too many arrangements, so `anova` draws 999 of them at random.

# %%
assert np.isclose(sl.anova(six, "group", 9999, random_state=0).loc["group", "p"], p, atol=0.01)
sl.anova(mice, "group", random_state=0).round(3)

# %% [markdown]
# `df` counts the **degrees of freedom**: three groups add two numbers to the overall mean. `f` is the term's sum
# of squares for each degree of freedom, over the same for the residual. No shuffle reached the real value, so $p$
# is 1/1000, the least that it can be.
#
# ## Several causes at once
#
# Alignment took size out of the coordinates, but a large bone may still be built differently. That is
# **allometry**. And the small line has smaller bones than the other two.

# %%
log_size = np.log(sl.centroid_size(mice))
first_component = sl.Morphospace(mice).scores[:, 0]
figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
for (name, rows), role, marker in zip(mice.meta.groupby("group"), ["match", "query", "truth"], "o^s"):
    ax.plot(log_size[rows.index], first_component[rows.index], marker, color=COLORS[role], ms=4, label=name)
ax.set(xlabel="log centroid size", ylabel="PC 1", title="Shape goes with size, and size goes with the line")
ax.legend()
plt.show()

# %% [markdown]
# Size and line are partly **confounded**. Tested one at a time, each is credited with whatever they share.

# %%
alone = {term: sl.anova(mice, term, random_state=0).loc[term, "r2"] for term in ["log_size", "group"]}
together = sl.anova(mice, "log_size + group", random_state=0)
pd.DataFrame({"alone": alone, "adjusted": together["r2"][:2]}).round(2)

# %% [markdown]
# More than half of each one's credit is shared, and the data cannot say whose it is. To **adjust** a term, fit the
# model by least squares without it, and then with it. Its sum of squares is the fall in that of the residuals.

# %%
Y = sl.align(mice).points.reshape(76, -1)


def residuals(Y, *columns):
    X = np.column_stack([np.ones(len(Y)), *columns])
    return Y - X @ np.linalg.lstsq(X, Y)[0]


lines = pd.get_dummies(mice.meta["group"], drop_first=True)
E = residuals(Y, log_size)
assert np.isclose(np.sum(E**2) - np.sum(residuals(Y, log_size, lines) ** 2), together.loc["group", "ss"])

# %% [markdown]
# What should be shuffled now? Not the labels: that would also cut their tie to size, which is real. If the line
# adds nothing to size, then it is the residuals $E$ of the **reduced model**, with size alone, that are arbitrary.
# So shuffle the rows of $E$, and compute $F$ each time.


# %%
def f_ratio(E):
    reduced, full = np.sum(residuals(E, log_size) ** 2), np.sum(residuals(E, log_size, lines) ** 2)
    return ((reduced - full) / 2) / (full / 72)  # of 76 degrees of freedom, the mean, size and line take 4


rng = np.random.default_rng(0)
by_chance = [f_ratio(rng.permutation(E)) for _ in range(999)]
assert np.isclose(f_ratio(E), together.loc["group", "f"]) and max(by_chance) < f_ratio(E)

# %%
figure, ax = plt.subplots(figsize=(6, 2.8), layout="constrained")
ax.hist(by_chance, 40, color=COLORS["other"], label="999 shuffles")
ax.axvline(f_ratio(E), color=COLORS["query"], label="the real mice")
ax.set(
    xlabel="F of the line, adjusted for size", ylabel="shuffles", title="The lines differ beyond their sizes"
)
ax.legend(loc="upper center")
plt.show()

# %% [markdown]
# A formula names the terms. `a * b` means both, and their **interaction** `a:b`: that the effect of one depends
# on the other. Each term is adjusted for all the others that do not contain it, so their order does not matter.
# The shares need not add up to one, because what terms have in common is credited to none.

# %%
table = sl.anova(mice, "log_size * group", random_state=0)
assert table.loc["log_size:group", "p"] < 0.05
table.round(3)

# %% [markdown]
# So shape seems to change with size in a somewhat different way in each line. (With one line for each treatment,
# we cannot tell the effect of breeding for size from the drift of any closed line.) To see which lines differ, test
# them in pairs, and multiply each $p$ by the number of pairs.
#
# If two terms are wholly confounded, as when each species
# was photographed by another person, no statistic can part them, and `anova` refuses.
#
# ## Where?
#
# Compare two groups at one point. The difference $d$ between their means is an arrow. Points scatter more in some
# directions than in others, so measure it against the groups' covariances $S_1$ and $S_2$, with **Hotelling's**
#
# $$T^2 = d^\top \left(\frac{S_1}{n_1} + \frac{S_2}{n_2}\right)^{-1} d.$$


# %%
def t_squared(points, second):
    groups = points[~second], points[second]
    d = groups[1].mean(axis=0) - groups[0].mean(axis=0)
    S = sum(np.array([np.cov(xy.T) for xy in group.swapaxes(0, 1)]) / len(group) for group in groups)
    return np.vecdot(d, np.linalg.solve(S, d[..., None])[..., 0])


# %% [markdown]
# We could shuffle, and test each point by itself. Try that on the outlines of 68 brains, with *made-up* groups, so
# that there is nothing to find.

# %%
brains = sl.resample(sl.datasets.cortical_outlines(), 64)
aligned, tossed = sl.align(brains), np.arange(68) % 2 == 1
shuffles = np.array([t_squared(aligned.points, rng.permutation(tossed)) for _ in range(999)])
one_point = np.quantile(shuffles, 0.95, axis=0)
print(
    f"Some point passes its own 5% threshold in {np.mean((shuffles > one_point).any(axis=1)):.0%} of the shuffles"
)

# %% [markdown]
# Each of the 64 points is a chance of a false discovery. The cure is to keep only the **greatest**
# $T^2$ of each shuffle, and
# to compare every point with those. If the groups are alike, the chance that *any* point passes is then 5%. Nor
# does this overcorrect, as dividing 5% by 64 would: neighbouring points move together, and the shuffles know it.

# %%
all_points = np.quantile(shuffles.max(axis=1), 0.95)
figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
ax.plot(shuffles[:20].T, color=COLORS["other"], lw=0.6)
ax.plot(one_point, color=COLORS["match"], label="5% for one point")
ax.axhline(all_points, color=COLORS["query"], label="5% for all points together")
ax.set(
    xlabel="point", ylabel="T²", title="Twenty shuffles: many cross the lower line by chance", ylim=(0, 21)
)
ax.legend(ncols=2, loc="upper center")
plt.show()

# %% [markdown]
# That is `local_differences`. Here are the large mice against the small ones.

# %%
bred = mice[mice.meta["group"] != "control"]
by_point = sl.local_differences(bred, "group", random_state=0)
assert np.allclose(
    by_point["statistic"], t_squared(sl.align(bred).points, bred.meta["group"].eq("small").to_numpy())
)
plot.differences(bred, by_point).set_title("Small mice have a shorter spinous process")
plt.show()

# %% [markdown]
# The same difference, as the deformation grid of chapter 8:

# %%
large, small = (sl.mean_shape(bred[bred.meta["group"] == name]) for name in ["large", "small"])
plot.deformation_grid(large, small, magnify=2).set_title("From the large line (grey) to the small one")
plt.show()

# %% [markdown]
# The brains have real groups too: people with schizophrenia, and controls. Here we find nothing, as a whole or at
# any point. That does not show that they are alike: as we shall see, 68 people can miss a real difference.

# %%
table = sl.anova(brains, "log_size + age + sex + group", random_state=0)
assert (
    table.loc["group", "p"] > 0.5 and sl.local_differences(brains, "group", random_state=0)["p"].min() > 0.5
)
table.round(3)

# %% [markdown]
# ## By scale and place
#
# How small a difference could we have found? Plant one. We push three points of every second brain outwards, by
# under 1% of the brain's length. The brains are real, and the bump is simulated.


# %%
def with_bump(points, height, second=tossed):
    bumped = aligned.points.copy()
    length = np.ptp(bumped, axis=1).max(axis=1).mean()
    outwards = bumped[:, points] / np.linalg.norm(bumped[:, points], axis=2, keepdims=True)
    bumped[:, points] += second[:, None, None] * height * length * outwards
    return aligned.replace(points=bumped, meta={"group": np.where(second, "with a bump", "plain")})


# %% [markdown]
# Whole brains differ in slow, broad ways, and at any one point that variation hides a small bump. The wavelets of
# chapter 5 sort variation by scale. A coefficient of a fine scale ignores the broad changes, and sees the bump
# against the fine variation alone. The test is the same, with coefficients in place of points.

# %%
slight = with_bump([10, 11, 12], 0.008)
by_point = sl.local_differences(slight, "group", random_state=0)
by_scale = sl.local_differences(slight, "group", random_state=0, basis="wavelet")
found = by_scale[by_scale["p"] <= 0.05]
assert by_point["p"].min() > 0.05 and len(found) and (abs(found["place"] - 11) <= found["reach"] + 1).all()
found[["level", "place", "reach", "statistic", "p"]].round(3)

# %%
ax = plot.differences(slight, by_point, by_scale)
ax.plot(*sl.mean_shape(slight)[10:13].T, "o", color=COLORS["truth"], ms=5)
ax.set_title("A simulated bump (green), which here only a wavelet finds")
plt.show()

# %% [markdown]
# That was one split into groups, and a lucky one. Here is how often each test finds the same bump in 40 others.

# %%
splits = [rng.permutation(tossed) for _ in range(40)]
samples = [with_bump([10, 11, 12], 0.008, split) for split in splits]
for basis in "points", "wavelet":
    least = [sl.local_differences(sample, "group", 199, 0, basis=basis)["p"].min() for sample in samples]
    print(f"{basis}: {np.mean(np.array(least) <= 0.05):.0%}")

# %% [markdown]
# The gain is small, and within the noise of 40 splits: brains are rough at fine scales too. What the wavelet
# adds here is the scale of the difference.
#
# `basis="best"` uses the best basis of the whole sample. It is chosen without the labels, so the shuffles stay
# fair. Choose the basis before you look, though: trying several and reporting the best is many tests again.
#
# **Try:** lower the bump until it is found in about half of the splits. Then halve the number of shapes, or move
# the bump.
#
# **Notice:** the test of the whole shape often misses a narrow bump that the points find. With a height of 0,
# points hardly ever turn orange.

# %%
explorer = sl.widgets.BumpExplorer(brains)
explorer

# %% [markdown]
# The `BumpExplorer` keeps the `sample` on show, and its `table`. Run this again after changing it.

# %%
print(f"found in {explorer.found:.0%} of the splits; the least p on show is {explorer.table['p'].min():.3f}")

# %% [markdown]
# ## Where it fails
#
# Shapes have no position of their own, so "this point moved" always means "against the others". Alignment
# minimises the sum of squares, and it does that by spreading one large displacement thinly over all the points.
# This is the **Pinocchio effect**. Give every second brain a nose.

# %%
nosed = with_bump([10, 11, 12], 0.25)
by_point = sl.local_differences(nosed, "group", random_state=0)
print(f"3 points were moved, and {np.sum(by_point['p'] <= 0.05)} are significant")
plot.differences(nosed, by_point).set_title("A simulated nose: alignment blames the rest too")
plt.show()

# %% [markdown]
# The test is right that the groups differ, and that the aligned points differ. But read the *lengths* of the
# arrows to see where. Many short arrows that agree in direction, as here, are the trace of an alignment. Some of
# the mice's orange stretches may be such a trace of their spinous process.
#
# `anova` asks whether the groups are alike in *every* way, and a small group that varies much more than a large one
# is not. To ask about the means alone, use groups of equal size, or `local_differences`, whose $T^2$ gives each
# group its own covariance.
#
# `local_differences` also adjusts for nothing. If your groups differ in size, then so will the places where shape
# changes with size: exercise 3 takes that out.
#
# ## From a file to a figure
#
# With your own file, once chapter 8 has screened it, the whole analysis is this:
#
# ```python
# shapes = sl.read_landmarks("skulls.tps").join("skulls.csv")
# shapes = sl.slide(shapes)  # if it has curves
# sl.write_table(sl.anova(shapes, "log_size + sex * site", random_state=0), "anova.xlsx")
# figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
# plot.morphospace(shapes, "site", regions="hull", ax=left)
# plot.differences(shapes, sl.local_differences(shapes, "sex", random_state=0), ax=right)
# figure.savefig("figure.pdf")
# ```
#
# ## Exercises
#
# **1.** How many mice must each of two equal groups have before a permutation test can give $p \le 0.01$?

# %% tags=["solution"]
with sl.widgets.solution():
    for n in range(3, 7):
        print(n, f"{2 / len(list(combinations(range(2 * n), n))):.4f}")
    # Five. A choice and its opposite always tie, so the least p is 2 over the number of arrangements.

# %% [markdown]
# **2.** Cheat: enter each brain three times, as if it had been digitised thrice. What happens to the $p$-value of
# the diagnosis?

# %% tags=["solution"]
with sl.widgets.solution():
    for copies in 1, 3, 6:
        print(
            copies,
            sl.anova(sl.concatenate([brains] * copies), "group", random_state=0).loc["group", "p"].round(2),
        )
    # Nothing was learnt, yet the difference becomes significant. The shuffles part copies that belong together.

# %% [markdown]
# **3.** At how many points do the large and small mice still differ, once size is accounted for? Take the
# allometry from *within* the lines, so that it does not swallow their difference.

# %% tags=["solution"]
with sl.widgets.solution():
    slope = np.linalg.lstsq(np.column_stack([log_size, np.ones(76), lines]), Y)[0][0]
    same_size = mice.replace(points=(Y - np.outer(log_size - log_size.mean(), slope)).reshape(76, -1, 2))
    for sample in mice, same_size:
        print(
            np.sum(sl.local_differences(sample[30:], sample.meta["group"][30:], random_state=0)["p"] <= 0.05)
        )
    # The second count treats the slope as known, so it is somewhat too bold.

# %% [markdown]
# ## Reading
#
# In the library, this chapter is `shapelab/stats.py`, and `_utils/formulas.py` turns a formula into columns.
#
# - Goodall, *Procrustes methods in the statistical analysis of shape*, J. R. Stat. Soc. B 53 (1991): the sums of
#   squares.
# - Freedman and Lane, *A nonstochastic interpretation of reported significance levels*, J. Bus. Econ. Stat. 1
#   (1983): shuffling residuals.
# - Westfall and Young, *Resampling-Based Multiple Testing*, Wiley, 1993: the greatest statistic.
# - Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, which names local
#   differences between populations as a use of the best basis.
