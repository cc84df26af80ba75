# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-jupyter,-editable,-slideshow
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -kernelspec,-jupytext.text_representation
# ---

# %% [markdown]
# # 5. Wavelet packets and the best basis
#
# The **corpus callosum** is the band of fibres that joins the two halves of the brain. Its outline varies
# at every scale: the whole arch bends, one end swells, a small dent comes and goes. Coordinates mix all of
# these together. Is there a way to write an outline down that keeps them apart?
#
# This chapter and the next follow Mohamed and Davatzikos, whose paper we call the *best-basis paper*.

# %%
import matplotlib.pyplot as plt
import numpy as np

import shapelab as sl
from shapelab import packets, plot
from shapelab.plot import COLORS

callosum = sl.datasets.callosum(512)
ax = plot.outline(callosum, "accent", image=sl.datasets.brain_slices().mni, y_down=True)
ax.set_title("A real callosum (after the paper's figure 1)")
plt.show()

# %% [markdown]
# ## Making points correspond
#
# A traced outline has as many points as the hand happened to leave, wherever it left them. To compare
# outlines, we choose a few landmarks that can be recognised on each, the **anchors**, and put a fixed
# number of evenly spaced points between each anchor and the next. This is **constant-speed resampling**.
# Here the anchors are the rearmost and foremost points.

# %%
chosen = np.union1d([0, 256], np.random.default_rng(1).choice(512, 90))
traced = callosum[chosen]
even = sl.resample(traced, 48, anchors=np.searchsorted(chosen, [0, 256]), counts=[24, 24])
assert np.allclose(even[[0, 24]], callosum[[0, 256]])

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 2.4), layout="constrained")
for ax, (title, points) in zip(axes, {"Traced unevenly": traced, "24 points on each arc": even}.items()):
    plot.outline(points, y_down=True, lw=0.6, ax=ax).set_title(title)
    ax.plot(*points.T, ".", color=COLORS["match"])
    ax.plot(*callosum[[0, 256]].T, "o", color=COLORS["query"])
plt.show()

# %% [markdown]
# Going round the outline, $x$ and $y$ are now two periodic **signals** of $m$ samples each. From here on we
# can think about signals.
#
# ## One split
#
# Take eight samples in pairs. Keep each pair's sum and its difference, both divided by $\sqrt2$. The sums
# are a coarser copy of the signal, its **low-pass** half. The differences are the detail that the copy
# lacks, its **high-pass** half. This is the Haar wavelet.


# %%
def split(x):
    return (x[0::2] + x[1::2]) / np.sqrt(2), (x[0::2] - x[1::2]) / np.sqrt(2)


toy = np.array([3.0, 1, 3, 1, 0, 0, 2, 2])
low, high = split(toy)
print("√2 · low: ", (np.sqrt(2) * low).round(), "\n√2 · high:", (np.sqrt(2) * high).round())

# %% [markdown]
# Eight numbers went in and eight **coefficients** came out. The **energy**, the sum of squares, is 28
# before and after: a split is a rotation of $\mathbb R^8$, a change to another orthonormal basis.

# %%
assert np.isclose(toy @ toy, 28) and np.isclose(low @ low + high @ high, 28)

# %% [markdown]
# Smoother wavelets do the same with longer weighted sums. The paper uses Daubechies's `db6`, which combines
# 12 samples at a time.
#
# ## An outline, scale by scale
#
# Split the low half again, and again, five times in all. That is the **wavelet transform**. Of 512 samples
# it leaves 16 coarse coefficients, and then details in groups of 16, 32, 64, 128 and 256. Let us rebuild
# the callosum from only the first few.

# %%
nodes = packets.wavelet_basis(5)
coefficients = packets.analyse(callosum.T, nodes, "db6")
kept = [16, 32, 64, 512]
rebuilt = [packets.synthesise(coefficients * (np.arange(512) < count), nodes, "db6").T for count in kept]

# %%
figure, axes = plt.subplots(2, 2, figsize=(8, 4.2), layout="constrained")
for ax, count, outline in zip(axes.flat, kept, rebuilt):
    plot.outline(callosum, "truth", y_down=True, lw=0.8, ax=ax)
    plot.outline(outline, ax=ax).set_title(
        f"{count} coefficients: off by {sl.evaluation.mad(outline, callosum):.1f} mm at most"
    )
plt.show()

# %% [markdown]
# ## A library of bases
#
# Why split only the low half? If we split both halves, all the way down, we get a binary tree of **wavelet
# packets**. We name a **node** (level, index): the root (0, 0) is the signal, and the children of $(l, i)$
# are $(l+1, 2i)$, low, and $(l+1, 2i+1)$, high.

# %%
table = {(0, 0): toy}
for level in range(3):
    for i in range(2**level):
        table[level + 1, 2 * i], table[level + 1, 2 * i + 1] = split(table[level, i])
assert all(np.allclose(table[node], values) for node, values in packets.table(toy, "haar").items())

# %% [markdown]
# Each coefficient is the inner product of the signal with one **basis signal**. Going down the tree, those
# get wider and more like a pure tone. Along a level they oscillate faster, in the order 0, 1, 3, 2, because
# a high-pass split reverses the order of the frequencies below it.

# %%
figure, axes = plt.subplots(2, 4, figsize=(10, 3), layout="constrained", sharex=True)
for ax, node in zip(axes.flat, [(level, i) for level in (2, 4) for i in (0, 1, 3, 2)]):
    ax.plot(packets.atom(node, 256, "db6"), color=COLORS["match"], lw=1)
    ax.set(title=f"node {node}", yticks=[], xlim=(40, 216))
figure.supxlabel("sample", size=10)
figure.suptitle("One basis signal from each of eight nodes")
plt.show()

# %% [markdown]
# (The lowest node of a level holds the smooth *scaling function*, and the next one the *wavelet*. The
# paper's section 3.1 has those two names the other way round.)
#
# Stop splitting wherever you like. The nodes at which you stop form an orthonormal basis, so one tree holds
# a whole **library** of bases. A basis is either the root alone, or any basis of the left child with any of
# the right. So with $L$ levels their number is $a(L) = a(L-1)^2 + 1$. The paper's $2^{2^L}$ is too many.

# %%
counts = [1]
for _ in range(5):
    counts.append(counts[-1] ** 2 + 1)
assert counts[-1] == packets.count_bases(5)
print(counts)

# %% [markdown]
# ## Which is best?
#
# A good basis puts the energy into few coefficients. Let $p_j$ be coefficient $j$'s share of the energy.
# The **entropy**
#
# $$H = -\sum_j p_j \log p_j$$
#
# is 0 if one coefficient has it all, and $\log 8$ if eight have equal shares. We want it small. (The
# paper's equation 1 lacks the minus sign.) Every basis has the same total energy, so $H$ is a sum of one
# term for each node. Such a cost is called **additive**.

# %%
shares = {node: values**2 / 28 for node, values in table.items()}
cost = {node: packets.entropy(p) for node, p in shares.items()}
for level in range(4):
    print(f"level {level}:", "".join(f"{cost[level, i]:^{56 // 2**level}.2f}" for i in range(2**level)))

# %% [markdown]
# Now search by hand, from the bottom up. At each node, compare its own cost with the best that its two
# children can reach together, and keep the smaller.
#
# - Node (2, 0) costs 0.60, and its children 0.28 + 0.19 = 0.47. Split it.
# - Node (2, 1) costs 0.28, and its children 0.19 + 0.19 = 0.38. Keep it. The same goes for (2, 2), and (2,
#   3) is empty.
# - Node (1, 0) costs 1.07, against 0.47 + 0.28 = 0.75 below it. Split it. Node (1, 1) costs 0.38 against
#   0.28. Split it too.
# - The root costs 1.52, against 0.75 + 0.28 = 1.03. Split it.
#
# Because the cost is additive, what is best below a node does not depend on the rest of the tree. So one
# comparison for each node searches the whole library. This is the algorithm of Coifman and Wickerhauser.


# %%
def best(node):
    if node[0] == 3:
        return cost[node], [node]
    (a, left), (b, right) = map(best, packets.children(node))
    return (a + b, left + right) if a + b < cost[node] - 1e-12 else (cost[node], [node])


least, basis = best((0, 0))
assert basis == packets.best_basis(shares, packets.entropy).nodes
print(f"entropy {least:.2f} in {basis}")

# %% [markdown]
# ## The best basis of a sample
#
# For a sample of shapes, what matters is not the energy of one outline but how outlines *differ*. So align
# them, subtract their mean, and let $p_j$ be coefficient $j$'s share of the **variance**. Add the entropies
# of $x$ and of $y$, and one basis serves both. (We lay $x$ along the mean's long axis, so that pose
# plays no part.)
#
# The paper's 100 callosa are not public. Ours are **simulated**: random bends and bumps of the real one
# above. We also take 25 real outlines of the brain's cortex.

# %%
callosa = sl.datasets.simulate_callosa()
cortex = sl.resample(sl.datasets.cortical_outlines(), 512)
figure, axes = plt.subplots(2, figsize=(8, 6.5), layout="constrained")
for ax, (name, shapes) in zip(axes, {"simulated callosa": callosa, "real cortical outlines": cortex}.items()):
    search = sl.ShapeModel(shrinkage=None, wavelet="db6", levels=5).fit(shapes[:25]).search_
    plot.packet_tree(search, ax=ax).set_title(f"The best basis of 25 {name} (the paper's figure 3a)")
    wavelet_cost = sum(search.costs[node] for node in nodes)
    print(
        f"{name}: coordinates {search.costs[0, 0]:.2f}, wavelets {wavelet_cost:.2f}, best {search.cost:.2f}"
    )
plt.show()

# %% [markdown]
# Dots are the nodes of the best basis, and rings those of the wavelet transform. The length of a branch is
# the entropy that its split saves. As in the paper, the best basis is the wavelet basis with some of its
# detail nodes split further. Those further splits save so little that their branches have no visible
# length.
#
# **Try:** reach the search's entropy by clicking, before you press *Best basis*. Then change the wavelet.
#
# **Notice:** splits down the left edge gain a lot, and the others very little. You can tie with the search,
# but never beat it.

# %%
explorer = sl.widgets.BasisExplorer(sl.datasets.simulate_callosa(25, n_points=128))
explorer

# %% [markdown]
# The `BasisExplorer` keeps the basis that you chose, ready for `packets.analyse`.

# %%
print(explorer.nodes, f"entropy {explorer.entropy:.2f}")

# %% [markdown]
# ## Where it fails
#
# Nearly all the gain above came from the plain wavelet transform. The further splits save so little that
# chance decides many of them, and another 25 outlines give another basis:

# %%
bases = [sl.ShapeModel(shrinkage=None).fit(callosa[i : i + 25]).nodes_ for i in range(0, 100, 25)]
print(
    "nodes:",
    [len(basis) for basis in bases],
    "of which in all four:",
    len(set.intersection(*map(set, bases))),
)

# %% [markdown]
# So do not read anatomy into the exact tree. Whether it helps is a question for held-out data, and for the
# next chapter.
#
# ## Exercises
#
# **1.** List all 26 bases of the toy, and confirm that none has less entropy than the search found.


# %% tags=["solution"]
with sl.widgets.solution():

    def all_bases(node):
        if node[0] == 3:
            return [[node]]
        left, right = map(all_bases, packets.children(node))
        return [[node]] + [a + b for a in left for b in right]

    totals = [sum(cost[node] for node in basis) for basis in all_bases((0, 0))]
    assert len(totals) == 26 and np.isclose(min(totals), least)

# %% [markdown]
# **2.** Find a signal of 64 samples whose best basis is the root, and one for which the wavelet transform
# is far from best.

# %% tags=["solution"]
with sl.widgets.solution():
    # A spike is already as compact as can be. A fast tone lies in the high half, which wavelets never split.
    for name, signal in {
        "spike": np.eye(64)[20],
        "tone": np.cos(2 * np.pi * 26 * np.arange(64) / 64),
    }.items():
        search = packets.best_basis(packets.energy_shares(packets.table([signal], "db6")))
        print(f"{name}: best {search.cost:.2f}, wavelets {sum(search.costs[node] for node in nodes):.2f}")

# %% [markdown]
# **3.** Any additive cost will do. Use $\sum_j \log p_j$, `cost="log-variance"`, on the simulated callosa.
# Why does it choose other nodes?

# %% tags=["solution"]
with sl.widgets.solution():
    # Entropy hardly notices a coefficient with a tiny share. The logarithm gains as much from halving a tiny
    # variance as from halving a large one, so it cares about the fine detail too.
    one, other = (
        sl.ShapeModel(shrinkage=None, cost=c).fit(callosa[:25]).nodes_ for c in ["entropy", "log-variance"]
    )
    print(len(one), len(other), "nodes, with", len(set(one) & set(other)), "in common")

# %% [markdown]
# ## Reading
#
# In the library, this chapter is `shapelab/packets`: `transform.py` has the tree, and `selection.py` the costs
# and the search. `outline/resampling.py` spaces the points, and `model/basis.py` chooses a sample's basis.
#
# A. Mohamed and C. Davatzikos, *Shape representation via best orthogonal basis selection*, sections 2
# and 3. The image is the MNI152 average (Fonov et al., 2011), and the cortical outlines are from Brignell
# et al. (2010).
