# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 6. A density from few shapes
#
# Someone has traced 25 outlines. Is a 26th normal? What would another look like? If part of one is hidden,
# where does it probably run? A **probability density** over shapes answers all three. But an outline of 512
# points has 1,024 coordinates, and we have 25 examples.
#
# The callosa in this chapter are **simulated**, which lets us compare with their true density. The cortical
# outlines and the mice are real.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import shapelab as sl
from shapelab import evaluation, packets, plot
from shapelab.plot import COLORS

callosa = sl.datasets.simulate_callosa()
train = callosa[:25]
plot.overlay(train).set_title("25 simulated callosa, aligned")
plt.show()

# %% [markdown]
# ## Why PCA runs out of freedom
#
# The usual model is a Gaussian with the mean and the sample covariance $S$ of the aligned shapes. Its axes
# are the principal components. But two points span a line, and three a plane. However many coordinates
# there are, $n$ shapes vary in only $n - 1$ directions: the model's **degrees of freedom**.

# %%
aligned = sl.align(train).points.reshape(25, -1)
print("the rank of S:", np.linalg.matrix_rank(aligned - aligned.mean(axis=0)))

# %% [markdown]
# In the other thousand directions, this model declares all variation impossible.
#
# ## Independent nodes
#
# A toy suggests a way out. Suppose that we have seen two outlines: one with a thick front and a thick back,
# and one thin at both ends. PCA learns a single direction, *thick or thin*. If we assume that the two ends
# vary **independently**, the same two examples give two directions, and a thick front may go with a thin
# back.
#
# The best-basis paper makes that assumption about the nodes of a wavelet-packet basis (chapter 5). It fits
# a separate PCA to each node's coefficients, so each node brings up to $n - 1$ degrees of freedom.

# %%
nodes = packets.wavelet_basis(5)
coefficients = packets.analyse(sl.align(train).points.mT, nodes)
blocks = [coefficients[..., packets.span(node, 512)].reshape(25, -1) for node in nodes]
ranks = [int(np.linalg.matrix_rank(block - block.mean(axis=0), tol=1e-10)) for block in blocks]
print(ranks)

# %% [markdown]
# `ShapeModel` with `shrinkage=None` is the paper's estimator. Its defaults are the paper's settings, `db6`
# and 5 levels.

# %%
papers = {basis: sl.ShapeModel(basis, shrinkage=None) for basis in ["pca", "wavelet", "best"]}
freedom = {basis: model.fit(train).dof_ for basis, model in papers.items()}
assert freedom["wavelet"] == sum(ranks)
print(freedom)

# %% [markdown]
# The paper has 24, 144 and, with its 10 nodes, 240. To **reconstruct** a shape, a model projects it onto
# its directions, and holds each score within three standard deviations. We train on 25 outlines of 512
# points, and reconstruct one that the models have not seen, for the callosa and for two real samples.

# %%
mice, brains = sl.datasets.mouse_vertebrae(), sl.datasets.cortical_outlines()
samples = {
    "Simulated callosa": (callosa, [10, 25, 50, 100]),
    "Real cortical outlines": (sl.resample(brains, 512), [10, 25, 50]),
    "Real mouse vertebrae": (sl.resample(mice, 512, anchors=range(0, 60, 10)), [10, 25, 50]),
}
ROLES = {"pca": "query", "wavelet": "accent", "best": "match"}

# %%
figure, axes = plt.subplots(2, 3, figsize=(10, 6), layout="constrained")
for (whole, close), (name, (shapes, _)) in zip(axes.T, samples.items()):
    new = shapes[25]
    rebuilt = {basis: papers[basis].fit(shapes[:25]).reconstruct(new) for basis in ["pca", "best"]}
    for ax in whole, close:
        plot.outline(shapes[25:26], "truth", lw=3, alpha=0.5, label="true", ax=ax)
        for basis, outline in rebuilt.items():
            plot.outline(outline, ROLES[basis], lw=1.1, label=basis, ax=ax)
    (x, y), half = new[np.linalg.norm(rebuilt["pca"] - new, axis=1).argmax()], np.ptp(new[:, 0]) / 9
    close.set(xlim=(x - half, x + half), ylim=(y - half, y + half), title="Where PCA is worst")
    close.yaxis.set_inverted(shapes.y_down)
    whole.set_title(name)
axes[0, 1].legend(loc="center")
figure.suptitle("Reconstructing a new outline (the paper's figure 3b)")
plt.show()

# %% [markdown]
# ## The paper's experiment
#
# The paper compares two outlines by their **MAD**, the maximum distance between corresponding points. We
# give it as a percentage of the outline's length. It uses two errors:
#
# - **Generalization.** Leave one shape out, fit to the rest, and reconstruct it. Can the model make every
#   real shape?
# - **Specificity.** Draw 1,000 shapes from the model, and find the nearest real shape to each. Does it make
#   only real shapes?

# %%
errors, results = ["generalization", "specificity"], {}
for name, (shapes, sizes) in samples.items():
    table = evaluation.learning_curves(papers, shapes, sizes, errors, progress=False)
    results[name] = table.pivot(index="size", columns="model")

# %%
figure, axes = plt.subplots(2, 3, figsize=(10, 5.5), layout="constrained", sharex="col")
for column, (name, result) in zip(axes.T, results.items()):
    for ax, error in zip(column, errors):
        for (basis, role), style in zip(ROLES.items(), ["s--", "^:", "o-"]):
            ax.plot(result[error][basis], style, color=COLORS[role], label=basis)
        ax.set(ylabel=f"{error} error, %", ylim=(0, 1.15 * result[error].max().max()))
    column[0].set_title(name)
    column[1].set_xlabel("training shapes")
axes[0, 0].legend()
figure.suptitle("The paper's figure 2. Lower is better")
plt.show()

# %%
for name, result in results.items():
    general, specific = result["generalization"], result["specificity"]
    assert (general["best"] < general["pca"]).all() and (general["wavelet"] < general["pca"]).all()
    extra, lead = specific["best"] / specific["pca"] - 1, specific["best"] / specific["wavelet"] - 1
    print(f"{name}: the best basis's specificity error is at most {extra.max():.0%} above PCA's,")
    print(f"    and within {lead.abs().max():.0%} of the wavelet basis's")

# %% [markdown]
# The paper's main claim reproduces on all three: both packet bases generalise better than PCA, and far
# better from 25 shapes on, at a modest price in specificity. The paper puts that price at 9% at most, and
# the cortical outlines exceed it. Its claim that the best basis is more *specific* than the wavelet basis
# does not reproduce here: the two are tied.
#
# ## Both errors can be gamed
#
# Consider two foolish models. One says that anything goes: its reconstruction of a shape is that shape, so
# its generalization error is 0. The other always draws the mean:

# %%
aligned = sl.align(callosa)
mean = sl.mean_shape(aligned)
always_the_mean = 100 * evaluation.mad(mean, aligned).min() / np.ptp(mean[:, 0])
assert always_the_mean < results["Simulated callosa"]["specificity"].min().min()
print(f"specificity error: {always_the_mean:.1f}%, better than any model above")

# %% [markdown]
# One error rewards breadth and the other narrowness, and nothing says how to trade them. A density has a
# score that cannot be gamed: the mean **log-density of held-out shapes**. A density integrates to 1, so
# probability that is spent on impossible shapes is lost to the real ones, and on average no model can beat
# the truth. Its unit is the *nat*: one nat more means $e \approx 2.7$ times as probable.
#
# By that score the paper's estimator gets $-\infty$. A few hundred degrees of freedom are still fewer than
# the 1,020 of shape space, so any new shape has density zero.
#
# ## A proper density
#
# We need some variance in every direction. There are several estimates of the covariance to be had, from
# flexible and noisy to rigid and steady. In the packet basis:
#
# | Name | What it keeps of $S$ |
# |---|---|
# | `sample` | everything |
# | `nodes` | the covariances within each node: the paper's estimator |
# | `own` | each coefficient's own 2 × 2 covariance of $x$ and $y$ |
# | `neighbours` | the same, but borrowed from the coefficients on either side |
# | `level` | one variance for each node |
#
# The default `ShapeModel` uses a weighted mean of the five. This is called **shrinkage**. The weights are
# those that make held-out training shapes most probable, so they move towards $S$ as the evidence grows.

# %%
small = sl.datasets.simulate_callosa(2200, n_points=64)
test, sizes = small[2000:], [5, 10, 25, 50, 100, 400, 2000]
fitted = {basis: [sl.ShapeModel(basis).fit(small[:n]) for n in sizes] for basis in ROLES}
truth = sl.datasets.callosum_truth(64).score_samples(test).mean()
shortfall = {basis: [truth - model.score(test) for model in models] for basis, models in fitted.items()}
assert 0 < shortfall["best"][1] < shortfall["pca"][2]

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
for (basis, role), style in zip(ROLES.items(), ["s--", "^:", "o-"]):
    left.loglog(sizes, shortfall[basis], style, color=COLORS[role], label=basis)
left.set(
    xlabel="training shapes", ylabel="nats short of the true density", title="Simulated callosa of 64 points"
)
left.legend()
blend = {name: [model.blend_[name] for model in fitted["best"]] for name in fitted["best"][0].blend_}
colors = [COLORS[role] for role in ["query", "accent", "match", "extra", "other"]]
right.stackplot(sizes, blend.values(), labels=list(blend), colors=colors)
right.set(xscale="log", xlabel="training shapes", ylabel="weight", title="What the best-basis model blends")
right.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# The curve marked `pca` is the same shrinkage on plain coordinates. With 10 shapes, the packet basis is
# nearer the truth than that is with 25. The simulation is made of smooth warps and bumps, with no wavelets
# in it, so the match was not rigged.
#
# A density needs coordinates. These are the **tangent coordinates**: align a pre-shape to the mean $\mu$,
# and drop its component along $\mu$. That leaves a vector $v$ in a flat space of $2m - 4$ dimensions, and
# the shape is $\sqrt{1 - \lVert v \rVert^2}\,\mu + v$.
#
# ## Three uses
#
# **Outliers.** A shape of low density is unusual. We score each real mouse vertebra under a model of other
# bones, and compare that with its plain distance from the mean.

# %%
score = evaluation.held_out_log_density(sl.ShapeModel(), mice)
far = sl.distance(mice, sl.mean_shape(mice))
odd, extreme = score.argsort()[:3], far.argsort()[-3:]
assert not set(odd) & set(extreme)

# %%
figure, axes = plt.subplot_mosaic("ab;ac", figsize=(10, 4.4), layout="constrained")
axes["a"].plot(far, score, ".", color=COLORS["other"])
axes["a"].set(xlabel="distance from the mean", ylabel="held-out log-density", title="Two ways to be unusual")
for key, rows, role, title in [
    ("b", odd, "query", "Least probable"),
    ("c", extreme, "match", "Most distant"),
]:
    axes["a"].plot(far[rows], score[rows], "o", color=COLORS[role])
    plot.gallery(sl.align(mice)[rows], roles=role, ax=axes[key]).set_title(title)
plt.show()

# %% [markdown]
# The most distant bones go far in an ordinary direction. The least probable ones have small kinks, in
# directions where bones hardly vary, and their tracings deserve a second look.
#
# **Classification.** Fit a density to each class, and choose the class under which a shape is most
# probable. `ShapeClassifier` does this, and lets small classes borrow covariance from the rest. We compare
# it with a strong standard method. With 76 mice, a difference of a few points is within the noise.

# %%
lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
folds = StratifiedKFold(5, shuffle=True, random_state=0)
for name, rule in {"ShapeClassifier": sl.ShapeClassifier(), "shrinkage LDA": lda}.items():
    print(f"{name}: {cross_val_score(rule, mice, mice.meta['group'], cv=folds).mean():.0%}")

# %% [markdown]
# **Completion.** If some coordinates of a Gaussian are known, the rest are Gaussian again, with a new mean
# and a smaller covariance. `complete` returns that mean for the points that are NaN, and how far off it
# expects to be.

# %%
outlines = brains.points[:, ::4]
hidden = np.isin(np.arange(125), range(20, 36))
holed = np.where(hidden[:, None], np.nan, outlines[20:])
filled, std = sl.ShapeModel().fit(outlines[:20]).complete(holed, return_std=True)
missed = np.linalg.norm(filled - outlines[20:], axis=2)
print(
    f"on real cortical outlines, {np.mean(missed[:, hidden] < 2 * std[:, hidden]):.0%} of points lie within 2 std"
)

# %% [markdown]
# A Gaussian would put over 95% there. The model takes the covariance that it estimated from 20 shapes for
# the true one, so it is a little too sure of itself.
#
# **Try:** erase a short arc, then a long one. Switch to the paper's estimator with the `pca` basis and 3
# training shapes, and draw again.
#
# **Notice:** the halo is widest in the middle of the gap. The paper's estimator expects far smaller errors
# than it makes, since it believes that it has seen every way of varying.

# %%
sl.widgets.DensityExplorer(sl.datasets.simulate_callosa(60, n_points=128))

# %% [markdown]
# ## Where it fails
#
# A log-density counts every dimension, including those that hold only noise. Smooth the outlines, or
# resample them to more points than were traced, and most dimensions become nearly empty and very easy to
# predict. The score soars, though nothing has been learnt:

# %%
for m in [60, 240]:
    resampled = sl.resample(mice, m, anchors=range(0, 60, 10))
    print(
        f"{m} points: {sl.ShapeModel().fit(resampled[::2]).score(resampled[1::2]) / (2 * m - 4):.1f} nats a dimension"
    )

# %% [markdown]
# So compare scores only between models of the same points. And a Gaussian has one peak: fitted to two
# distinct kinds of shape, it favours hybrids that do not exist.
#
# ## Exercises
#
# **1.** Predict the degrees of freedom of the wavelet basis with 100 shapes of 512 points. It is not
# $6 \times 99$.

# %% tags=["solution"]
# A node cannot have more than it has coordinates. With x and y, the nodes have 32, 32, 64, 128, 256 and 512.
# The coarsest loses 2, because every shape is centred.
assert sl.ShapeModel("wavelet", shrinkage=None).fit(callosa).dof_ == 30 + 32 + 64 + 3 * 99

# %% [markdown]
# **2.** In $d$ dimensions, a draw from a Gaussian has a log-density that is on average $d/2$ below the
# peak. Check that `sample` and `score_samples` agree on this. Is the mean shape a typical shape?

# %% tags=["solution"]
# No: the mean is far smoother than any specimen, and scores far above all of them.
model = sl.ShapeModel().fit(mice)
drop = model.score_samples(model.mean_) - model.score(model.sample(4000, random_state=0))
assert abs(drop - (2 * 60 - 4) / 2) < 1

# %% [markdown]
# **3.** Wavelets assume that points which are neighbours in the list are neighbours on the outline. Shuffle
# the order of the mice's points, in the same way for every mouse. Which basis suffers?

# %% tags=["solution"]
shuffled = mice.points[:, np.random.default_rng(0).permutation(60)]
in_order, out_of_order = (sl.ShapeModel("best").fit(x[::5]).score(x[1::5]) for x in (mice.points, shuffled))
assert (
    in_order > out_of_order + 20
)  # the packet basis loses its advantage; S itself does not care about order

# %% [markdown]
# ## Reading
#
# Sections 3.2 and 4 of the best-basis paper, which is cited in chapter 5. The project's benchmarks page
# compares the proper density with ridge-regularised PCA and with a smooth kernel, on real data.
