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
# all three: imitate chance with the data themselves.

# %%
from itertools import combinations, product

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
# mice. But it assumes that the labels are arbitrary in *every* way, and often they are not.
#
# ## Where shuffling fails
#
# Make two **simulated** groups with the same mean, from the real mice's deviations. The first has 10 members, and
# varies twice as much as the other 50. A fair test at the 5% level finds a difference once in twenty times.
#
# From here on we test chapter 6's tangent coordinates. Aligned shapes lie on a sphere, so the average of a more
# variable group sinks further inside it, and that alone would look like a difference.

# %%
rng, mean = np.random.default_rng(0), sl.mean_shape(mice)


def tangent(shapes):
    rows, mu = np.reshape(sl.align(shapes), (len(shapes), -1)), sl.mean_shape(shapes).ravel()
    return rows - np.outer(rows @ mu, mu)


def unequal_groups():
    second = np.arange(60) >= 10
    return rng.permutation(deviations)[:60] * np.where(second, 1, 2)[:, None], second, np.arange(60)


deviations = tangent(mice)

# %% [markdown]
# The other common case is a sample in which some shapes belong together: two digitisings of one bone, the vertebrae of
# one person, the lizards of one island. Call each such set a **unit**. Here 20 mice are each digitised twice, with
# simulated error, and dealt into two groups.


# %%
def twice_over():
    unit = np.repeat(np.arange(20), 2)
    return rng.permutation(deviations)[unit] + rng.normal(0, 0.001, (40, 120)), unit >= 10, unit


def between(Y, second):
    return np.sum((Y[second].mean(axis=0) - Y[~second].mean(axis=0)) ** 2)


def by_shuffling(Y, second, unit):
    return (1 + sum(between(Y, rng.permutation(second)) >= between(Y, second) for _ in range(99))) / 100


# %%
def false_alarms(test):
    designs = {"unequal spread": unequal_groups, "digitised twice": twice_over}
    return pd.Series(
        {name: np.mean([test(*draw()) <= 0.05 for _ in range(300)]) for name, draw in designs.items()}
    )


shuffled = false_alarms(by_shuffling)
assert shuffled.min() > 0.15
shuffled.round(2)

# %% [markdown]
# Both are far over 5%. A shuffle spreads the variable shapes over both groups, and it parts the twins. Either way, the
# shuffled means are steadier than the real ones, so the real difference looks remarkable.
#
# ## Flipping signs
#
# The cure has two parts. First, measure the difference against *its own* error. The difference is a weighted sum
# $d = \sum_i w_i Y_i$, with $w_i = 1/n_2$ in the second group and $-1/n_1$ in the first. Let $R_i$ be a row less its
# group's mean. Independent units add their variances, whatever happens inside each, so chance alone would make
# $\|d\|^2$ about
#
# $$V = \sum_{\text{units } u} \Big\| \sum_{i \in u} w_i R_i \Big\|^2.$$
#
# This is called the **sandwich** estimate. (Each $R_i$ is first divided by $\sqrt{1 - 1/n}$ for its group's $n$, since
# it drew its own mean towards itself.)


# %%
def over_sandwich(Y, second, unit):
    n = np.where(second, second.sum(), (~second).sum())[:, None]
    w = np.where(second, 1, -1)[:, None] / n
    R = Y - np.where(second[:, None], Y[second].mean(axis=0), Y[~second].mean(axis=0))
    members = np.unique(unit)[:, None] == unit
    return np.sum((w.T @ Y) ** 2) / np.sum((members @ (w * R / np.sqrt(1 - 1 / n))) ** 2)


# %% [markdown]
# Second, leave every shape in its group. If the means are equal, a unit might as well have strayed from the common mean
# in the opposite direction. So toss a coin for each unit, and **flip the sign** of its deviations. Each group keeps its
# spread, and twins stay twins.


# %%
def by_flipping(Y, second, unit, coins=None):
    E = Y - Y.mean(axis=0)
    coins = rng.choice([-1, 1], (99, unit.max() + 1)) if coins is None else coins
    by_chance = np.array([over_sandwich(signs[unit, None] * E, second, unit) for signs in coins])
    return (1 + np.sum(by_chance >= over_sandwich(E, second, unit) - 1e-9)) / (1 + len(coins))


flipped = false_alarms(by_flipping)
assert flipped.max() < 0.09
pd.DataFrame({"shuffling": shuffled, "flipping": flipped}).round(2)

# %% [markdown]
# That is `anova`. Ten mice have only 1,024 ways for the coins to fall, so we can try them all, and compare.

# %%
ten, every_way = mice[np.r_[10:14, 36:42]], np.array(list(product([-1, 1], repeat=10)))
exact = by_flipping(tangent(ten), np.arange(10) >= 4, np.arange(10), every_way)
assert np.isclose(sl.anova(ten, "group", 20_000, random_state=0).loc["group", "p"], exact, atol=0.01)
print(f"p = {exact:.3f}")

# %% [markdown]
# The price is a little power where one group is much the smaller, since its spread must be learnt from its own few
# members. For all 76 mice, `anova` draws 999 of the flips at random.

# %%
sl.anova(mice, "group", random_state=0).round(3)

# %% [markdown]
# `df` counts the **degrees of freedom**: three groups add two numbers to the overall mean. `f` is the term's sum
# of squares for each degree of freedom, over the same for the residual. No flip reached the real value, so $p$
# is 1/1000, the least that it can be.
#
# ## Specimens that belong together
#
# Only you know what the units are. Name them with `unit=`, which takes a column of `meta` or a label for each shape.
# Or replace each unit by its mean, with `average`. The library recognises just one case by itself: when most shapes
# have near copies, as `screen` marks them, the tests stop and ask.

# %%
twice = sl.concatenate([mice, mice.replace(points=mice.points + rng.normal(0, 0.3, mice.shape))])
by_unit = sl.anova(twice, "group", random_state=0, unit=twice.ids)
averaged = sl.anova(sl.average(twice, twice.ids), "group", random_state=0)
assert by_unit.loc["group", "p"] == averaged.loc["group", "p"]
pd.DataFrame({"unit=": by_unit.loc["group"], "averaged": averaged.loc["group"]}).round(3)

# %% [markdown]
# The usual $F$ has doubled, since it takes 152 shapes for 152 mice. The $p$-value is not deceived. For the same reason,
# do not nest individuals in a formula, as in `group / C(individual)`: `anova` refuses, and asks for `unit=`.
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
# What should be flipped now? Not the deviations from the mean: they hold the effect of size, which is real. If
# the line adds nothing to size, then it is the residuals $E$ of the **reduced model**, with size alone, that
# might as well have had the other sign. The sandwich then takes its $R$ from the full model, and its weights from
# the part of the term that the others do not explain.
#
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
# That is the sandwich again, as a 2 × 2 matrix. We could flip signs, and test each point by itself. Try that on the
# outlines of 68 brains, with *made-up* groups, so that there is nothing to find.

# %%
brains = sl.resample(sl.datasets.cortical_outlines(), 64)
aligned, tossed = sl.align(brains), np.arange(68) % 2 == 1
E = tangent(brains).reshape(68, 64, 2)
flips = np.array([t_squared(E * rng.choice([-1, 1], (68, 1, 1)), tossed) for _ in range(999)])
one_point = np.quantile(flips, 0.95, axis=0)
print(
    f"Some point passes its own 5% threshold in {np.mean((flips > one_point).any(axis=1)):.0%} of the flips"
)

# %% [markdown]
# Each of the 64 points is a chance of a false discovery. The cure is to keep only the **greatest**
# $T^2$ of each flip, and
# to compare every point with those. If the groups are alike, the chance that *any* point passes is then 5%. Nor
# does this overcorrect, as dividing 5% by 64 would: neighbouring points move together, and the flips know it.

# %%
all_points = np.quantile(flips.max(axis=1), 0.95)
figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
ax.plot(flips[:20].T, color=COLORS["other"], lw=0.6)
ax.plot(one_point, color=COLORS["match"], label="5% for one point")
ax.axhline(all_points, color=COLORS["query"], label="5% for all points together")
ax.set(xlabel="point", ylabel="T²", title="Twenty flips: many cross the lower line by chance", ylim=(0, 21))
ax.legend(ncols=2, loc="upper center")
plt.show()

# %% [markdown]
# That is `local_differences`. Here are the large mice against the small ones.

# %%
bred = mice[mice.meta["group"] != "control"]
by_point = sl.local_differences(bred, "group", random_state=0)
assert np.allclose(
    by_point["statistic"],
    t_squared(tangent(bred).reshape(46, 60, 2), bred.meta["group"].eq("small").to_numpy()),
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
# That was one split into groups. Here is how often each test finds the same bump in 100 others.

# %%
splits = [rng.permutation(tossed) for _ in range(100)]
samples = [with_bump([10, 11, 12], 0.008, split) for split in splits]
for basis in "points", "wavelet":
    least = [sl.local_differences(sample, "group", 199, 0, basis=basis)["p"].min() for sample in samples]
    print(f"{basis}: {np.mean(np.array(least) <= 0.05):.0%}")

# %% [markdown]
# The wavelets find it more often, and also say at which scale it lies. Even they miss it about half of the time, since
# brains are rough at fine scales too.
#
# `basis="best"` uses the best basis of the whole sample. It is chosen without the labels, so the flips stay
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
# Flips need units to flip. If a group is only one or two sites with many shapes each, nothing tells its mean from those
# sites' own quirks, and both tests refuse.
#
# `local_differences` adjusts for nothing. If your groups differ in size, then so will the places where shape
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
# ```
#
# Here is the figure, for the landmarks on the wings of two genera of mosquito. `figure.savefig("figure.pdf")` saves it.

# %%
wings = sl.datasets.mosquito_wings()
wings = wings[wings.meta["genus"].isin(["AE", "CX"])]
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot.morphospace(wings, "genus", regions="hull", ax=left).set_title("Aedes and Culex overlap")
plot.differences(wings, sl.local_differences(wings, "genus", random_state=0), ax=right)
right.set_title("They differ most in the middle of the wing")
plt.show()

# %% [markdown]
# ## Exercises
#
# **1.** How many mice must each of two equal groups have before a permutation test can give $p \le 0.01$?

# %% tags=["solution"]
with sl.widgets.solution():
    for n in range(3, 7):
        print(n, f"{2 / len(list(combinations(range(2 * n), n))):.4f}")
    # Five. A choice and its opposite always tie, so the least p is 2 over the number of arrangements.

# %% [markdown]
# **2.** Cheat: enter each brain several times, and tell `anova` that every shape is a unit of its own. What happens to
# the $p$-value of the diagnosis? And with the true units?

# %% tags=["solution"]
with sl.widgets.solution():
    for copies in 1, 3, 6:
        many = sl.concatenate([brains] * copies)
        cheating, honest = (sl.anova(many, "group", 999, 0, unit=u) for u in (range(len(many)), many.ids))
        print(copies, cheating.loc["group", "p"].round(2), honest.loc["group", "p"].round(2))
    # Nothing was learnt, yet the difference becomes significant. The coins part copies that belong together.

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
# In the library, this chapter is `shapelab/stats.py`, with `units.py` for units and `average`.
# `_utils/formulas.py` turns a formula into columns.
#
# - Goodall, *Procrustes methods in the statistical analysis of shape*, J. R. Stat. Soc. B 53 (1991): the sums of
#   squares.
# - Freedman and Lane, *A nonstochastic interpretation of reported significance levels*, J. Bus. Econ. Stat. 1
#   (1983): the residuals of the reduced model.
# - Cameron, Gelbach and Miller, *Bootstrap-based improvements for inference with clustered errors*, Rev. Econ. Stat. 90
#   (2008): the sandwich with flipped signs, which is known as the wild cluster bootstrap.
# - Westfall and Young, *Resampling-Based Multiple Testing*, Wiley, 1993: the greatest statistic.
# - Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, which names local
#   differences between populations as a use of the best basis.
