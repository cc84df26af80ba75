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
import itertools

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.linalg import null_space
from sklearn.calibration import calibration_curve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict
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
# The usual model is a Gaussian with the mean and the sample covariance $C$ of the aligned shapes. Its axes
# are the principal components. But two points span a line, and three a plane. However many coordinates
# there are, $n$ shapes vary in only $n - 1$ directions: the model's **degrees of freedom**.

# %%
aligned = sl.align(train).points.reshape(25, -1)
print("the rank of C:", np.linalg.matrix_rank(aligned - aligned.mean(axis=0)))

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
# give it as a percentage of the outline's length from end to end. It uses two errors:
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
# ## A prior on a variance
#
# The trouble is there even with one coordinate. Take three numbers. Their **scatter** $S$, the sum of squares
# about their mean, is 2, and the usual estimate of the variance is $S / (n - 1) = 1$. Should a fourth number
# then fall within 1.96 standard deviations of the mean, 95 times in 100? Try it on many samples of three.

# %%
rng = np.random.default_rng(0)
print("the scatter of 4, 5, 6:", 3 * np.var([4, 5, 6]))

variances = stats.invgamma(3, scale=2).rvs(20_000, rng)  # each sample has its own, and their mean is 1
numbers = rng.normal(size=(20_000, 4)) * np.sqrt(variances)[:, None]
seen, missed = numbers[:, :3], numbers[:, 3] - numbers[:, :3].mean(axis=1)
S = 3 * seen.var(axis=1)
print(f"within 1.96 estimated standard deviations: {np.mean(abs(missed) < 1.96 * np.sqrt(S / 2)):.0%}")

# %% [markdown]
# Far fewer. We took an estimate for the truth, and three numbers can lie close together by luck.
#
# The cure is to keep every variance in mind, and not one. Before seeing the numbers, say that the variance is
# about $\Psi$, and that this opinion is worth $\nu$ observations: a **prior** with mean $\Psi$ and **strength**
# $\nu$. If it is an inverse-gamma distribution, the arithmetic is only a weighted mean. After $n$ numbers, the
# variance is expected to be
#
# $$\frac{\nu\,\Psi + S}{\nu + n - 1}.$$
#
# Now average the Gaussian over all the means and variances that remain possible. The result is **Student's
# $t$**, with $\nu + n + 1$ degrees of freedom. Its variance is $1 + 1/n$ times the one above, because the mean
# is uncertain too, and its tails are heavier than a Gaussian's. The samples above were drawn with $\Psi = 1$
# and $\nu = 4$.


# %%
def predictive(S, n, Psi, nu):
    """The squared scale and the degrees of freedom of Student's t."""
    freedom = nu + n + 1
    return (1 + 1 / n) * (nu * Psi + S) / freedom, freedom


scale, freedom = predictive(S, n=3, Psi=1, nu=4)
print(
    f"within the 95% of Student's t: {np.mean(abs(missed) < stats.t(freedom).ppf(0.975) * np.sqrt(scale)):.0%}"
)

# %%
x, (scale, freedom) = np.linspace(-5, 5, 401), predictive(0.02, n=3, Psi=1, nu=4)
figure, ax = plt.subplots(figsize=(6.5, 3), layout="constrained")
ax.plot(x, stats.norm(0, 0.1).pdf(x), color=COLORS["query"], label="the estimate taken for the truth")
ax.plot(x, stats.t(freedom, scale=np.sqrt(scale)).pdf(x), color=COLORS["match"], label="with the prior")
ax.plot([-0.1, 0, 0.1], [0.001] * 3, "|", ms=14, color=COLORS["mean"], label="three numbers")
ax.set(
    yscale="log",
    ylim=(5e-4, 10),
    xlabel="the next number",
    ylabel="density",
    title="Three that lie close by luck",
)
ax.legend(loc="upper left", fontsize=9)
plt.show()

# %% [markdown]
# ## The proper density
#
# For shapes, the same formulas hold with matrices. $S$ is the scatter matrix, and the prior is called
# inverse-Wishart. Wherever $S$ is zero, $\Psi$ supplies the variance.
#
# A density needs coordinates. These are the **tangent coordinates**: align a pre-shape to the mean $\mu$, and
# drop its component along $\mu$. That leaves a vector $v$ in a flat space of $2m - 4$ dimensions, and the
# shape is $\sqrt{1 - \lVert v \rVert^2}\,\mu + v$. Here is the default `ShapeModel` of ten real mice, rebuilt
# from its $\Psi$ and $\nu$.

# %%
model = sl.ShapeModel().fit(mice[:10])
mu, one = sl.preshape(model.mean_), np.ones(60)
plane = null_space(
    np.array([one, 1j * one, mu, 1j * mu]).view(float)
)  # at right angles to every change of pose
v = sl.align(mice, mu).points.reshape(76, -1) @ plane

# %%
Psi, S = plane.T @ model.prior_covariance() @ plane, 9 * np.cov(v[:10].T)
scale, freedom = predictive(S, 10, Psi, model.strength_)
student = stats.multivariate_t(v[:10].mean(axis=0), scale, freedom)
assert np.allclose(student.logpdf(v[10:]), model.score_samples(mice[10:]))

# %% [markdown]
# ## Where the prior comes from
#
# Ten shapes cannot show 116 variances and all their covariances. They can show how much an outline varies *at
# each scale*, because every scale occurs all the way round it. So the prior is a sum, $\Psi = \sum_j w_j K_j$,
# with one matrix $K_j$ for each way of varying:
#
# - **Each node of the packet basis** has two: its basis signals, at every position, moving the points across
#   the outline or along it. (The library tries three pairs of directions, and lets the signals
#   be larger where the sample's outlines are rougher.)
# - **Warps of the plane**, from rough to very smooth, move near points together, even on opposite sides of a
#   thin shape. They need no order among the points, so landmarks get these, and plain noise.
#
# The weights $w_j$ and the strength $\nu$ are those under which the training shapes are most probable,
# averaged over all covariances. That is called the **evidence**. It is the product of one Student's $t$ for
# each shape, given those before it, so each shape is judged by a model that has not seen it. (Of a large
# sample, 128 shapes are enough to choose from.)

# %%
small = sl.datasets.simulate_callosa(2200, n_points=64)
test, sizes = small[2000:], [5, 10, 25, 50, 100, 400, 2000]
fitted = {basis: [sl.ShapeModel(basis).fit(small[:n]) for n in sizes] for basis in ROLES}
truth = sl.datasets.callosum_truth(64).score_samples(test).mean()
shortfall = {basis: [truth - each.score(test) for each in models] for basis, models in fitted.items()}
assert 0 < shortfall["best"][1] < shortfall["pca"][3]
assert np.allclose(shortfall["best"], shortfall["wavelet"], atol=4)

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
for (basis, role), style in zip(ROLES.items(), ["s--", "^:", "o-"]):
    left.loglog(sizes, shortfall[basis], style, color=COLORS[role], label=basis)
left.set(
    xlabel="training shapes", ylabel="nats short of the true density", title="Simulated callosa of 64 points"
)
left.legend()
right.semilogx(sizes, [each.blend_["sample"] for each in fitted["best"]], "o-", color=COLORS["match"])
right.set(
    xlabel="training shapes",
    ylabel="the sample's share",
    ylim=(0, 1),
    title="The sample takes over from the prior",
)
plt.show()

# %% [markdown]
# The curve marked `pca` has a single node, and so knows nothing of scales along the outline. With 10 shapes, a
# packet basis is nearer the truth than that is with 50. The simulation is made of smooth warps and bumps, with
# no wavelets in it, so the match was not rigged. The best basis does no better than plain wavelets here.
#
# ## Outliers
#
# A shape of low density is unusual. We score each real mouse vertebra under a model of other bones, and
# compare that with its plain distance from the mean.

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
# ## Classes
#
# Fit a density to each class, and choose the class under which a shape is most probable. Small classes do
# better to share one covariance, and often better still to ignore its smallest directions. `ShapeClassifier`
# tries six such rules on held-out folds of its training shapes, and trusts each as far as it was right.
#
# A classifier is **calibrated** if, of the times that it says 70%, it is right in 70%. We compare it with a
# strong standard method on three real tasks. The last has nothing to find, since its labels are shuffled.

# %%
lda = make_pipeline(sl.ShapeEmbedding(), LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
rules, folds = (
    {"ShapeClassifier": sl.ShapeClassifier(), "shrinkage LDA": lda},
    StratifiedKFold(5, shuffle=True, random_state=0),
)
tasks = {
    "mice, by line": (mice, mice.meta["group"]),
    "cortex, by diagnosis": (brains[:, ::10], brains.meta["group"]),
    "mice, shuffled": (mice, rng.permutation(mice.meta["group"])),
}

# %%
answers = {name: [] for name in rules}
for (task, (shapes, y)), (name, rule) in itertools.product(tasks.items(), rules.items()):
    p = cross_val_predict(rule, shapes, y, cv=folds, method="predict_proba")
    right, confidence = np.unique(y)[p.argmax(axis=1)] == y, p.max(axis=1)
    answers[name].append([right, confidence])
    print(f"{task:>20}, {name:>15}: {confidence.mean():.0%} sure, and {right.mean():.0%} right")

# %%
figure, ax = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
ax.plot([0.3, 1], [0.3, 1], color=COLORS["truth"], label="calibrated")
for (name, answer), role, style in zip(answers.items(), ["match", "query"], ["o-", "s--"]):
    right, confidence = calibration_curve(*np.hstack(answer), n_bins=4, strategy="quantile")
    ax.plot(confidence, right, style, color=COLORS[role], label=name)
ax.set(xlabel="how sure", ylabel="how often right", title="The three tasks together, in four equal groups")
ax.legend()
plt.show()

# %% [markdown]
# With about 70 shapes, a difference of five points in accuracy is within the noise. The difference in honesty
# is not. With more coordinates than specimens, any labels can be separated, and LDA believes its separation.
#
# ## Completion
#
# If some coordinates of a Student's $t$ are known, the rest follow one again, with a new mean and a smaller
# covariance. `complete` returns that mean for the points that are NaN, and how far off it expects to be. Since
# no real shapes are quite Gaussian, it first checks that figure: it cuts the same gap in each training shape,
# and completes it from the others.

# %%
outlines = brains.points[:, ::4]
hidden = (
    np.arange(125) - 25 * np.arange(48)[:, None]
) % 125 < 16  # five gaps, each an eighth of the way round
filled, std = (
    sl.ShapeModel().fit(outlines[:20]).complete(np.where(hidden[..., None], np.nan, outlines[20:]), True)
)
ratios = np.linalg.norm(filled - outlines[20:], axis=2)[hidden] / std[hidden]
print(f"on real cortical outlines, the errors are {np.sqrt(np.mean(ratios**2)):.1f} times the stated ones")

# %% [markdown]
# **Try:** erase a short arc, then a long one. Switch to the paper's estimator with the `pca` basis and 3
# training shapes, and draw again.
#
# **Notice:** the halo is widest in the middle of the gap. The paper's estimator expects far smaller errors
# than it makes, since it believes that it has seen every way of varying.

# %%
explorer = sl.widgets.DensityExplorer(sl.datasets.simulate_callosa(60, n_points=128))
explorer

# %% [markdown]
# The `DensityExplorer` keeps its `model`, its `samples`, and the `completion` with its expected errors,
# `std`.

# %%
print(f"{explorer.erased.sum()} points erased; the largest expected error is {explorer.std.max():.1f}")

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
# So compare scores only between models of the same points. And this density has one peak: fitted to two
# distinct kinds of shape, it favours hybrids that do not exist.
#
# ## Exercises
#
# **1.** Predict the degrees of freedom of the wavelet basis with 100 shapes of 512 points. It is not
# $6 \times 99$.

# %% tags=["solution"]
with sl.widgets.solution():
    # A node cannot have more than it has coordinates. With x and y, the nodes have 32, 32, 64, 128, 256 and 512.
    # The coarsest loses 2, because every shape is centred.
    assert sl.ShapeModel("wavelet", shrinkage=None).fit(callosa).dof_ == 30 + 32 + 64 + 3 * 99

# %% [markdown]
# **2.** Is the mean shape a typical shape? Compare its log-density with those of 1,000 draws from the model.

# %% tags=["solution"]
with sl.widgets.solution():
    # No: the mean is far smoother than any specimen, and scores far above all of them.
    model = sl.ShapeModel().fit(mice)
    assert (
        model.score_samples(model.mean_) > model.score_samples(model.sample(1000, random_state=0)).max() + 10
    )

# %% [markdown]
# **3.** Wavelets assume that points which are neighbours in the list are neighbours on the outline. Shuffle
# the order of the mice's points, in the same way for every mouse. What does the model do?

# %% tags=["solution"]
with sl.widgets.solution():
    # It sees that the points are in no order, and falls back on warps of the plane. They know which points are near.
    shuffled = mice.points[:, np.random.default_rng(0).permutation(60)]
    in_order, out_of_order = (sl.ShapeModel().fit(x[::5]).score(x[1::5]) for x in (mice.points, shuffled))
    print(f"the order is worth {in_order - out_of_order:.0f} nats")

# %% [markdown]
# **4.** Someone digitised each of ten mice three times. Imitate that with a little noise. How many specimens
# does the model count? What would go wrong if it counted 30? (With real data, say which shapes belong together, with
# `fit(shapes, unit=...)`. Every shape is then used, and each unit weighs as one.)

# %% tags=["solution"]
with sl.widgets.solution():
    # It counts 10. Each of 30 would be predicted almost perfectly by its twins, so the evidence would favour a weak
    # prior, and the model would be sure that it had seen every way of varying.
    thrice = np.repeat(mice.points[:10], 3, axis=0) + rng.normal(0, 0.3, (30, 60, 2))
    counted, deceived = (sl.ShapeModel().fit(thrice, unit=unit) for unit in (None, range(30)))
    assert counted.n_specimens_ == 10 and counted.score(mice[10:]) > deceived.score(mice[10:])

# %% [markdown]
# ## Reading
#
# In the library, this chapter is `shapelab/model`. The paper's estimator is `paper.py`. The proper density is
# `conjugate.py`, with its prior in `prior.py`, and `covariance.py` fills in missing points. `density.py` joins them,
# and the classifier is `classifier.py` and `calibration.py`. Tangent coordinates are in `shapelab/embedding.py`, and
# the paper's two errors in `shapelab/evaluation.py`.
#
# Sections 3.2 and 4 of the best-basis paper, which is cited in chapter 5. The project's benchmarks page
# compares the proper density, which is ours, with ridge-regularised PCA and a smooth kernel, on real data.
