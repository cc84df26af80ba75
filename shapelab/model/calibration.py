"""From the scores that several rules give each class to probabilities that mean what they say.

Let g be how far a class's score lags the best, in units of the rule's usual `lead`: the median lag of its runner-up.
The class gets a probability in proportion to (1 + β g / TAIL)^−TAIL. That is nearly exp(−β g), but a large lag is
never taken for certainty, and a small share, `surprise`, always goes by the classes' frequencies.

The greater β, the surer the rule. Every pair of a rule and a β is weighed by how probable it made the true classes
of held-out specimens, and the answer is the weighted mean of them all. The plain frequencies compete too.
"""

from itertools import product

import numpy as np
from scipy.special import softmax

# Over the best class's usual lead: from next to no trust to near certainty.
BETAS = np.geomspace(0.05, 100, 14)
TAIL = 4  # by trial, as is usual for Student's t; anything from 3 to 6 does as well
OVERLAP = 2  # folds share their training specimens, so each held-out one counts as half of an independent one
NEGLIGIBLE = 1e-4  # a weight that cannot move a probability by enough to be worth computing


def frequencies(sizes: np.ndarray) -> np.ndarray:
    """The classes' shares, drawn towards equality as far as chance explains their differences (James and Stein)."""
    chi_square = np.sum((sizes - sizes.mean()) ** 2) / sizes.mean()
    real = 1 - (len(sizes) - 1) / max(chi_square, len(sizes) - 1, 1)
    return real * sizes / sizes.sum() + (1 - real) / len(sizes)


class Calibration:
    """Fitted to held-out scores (rules, n, classes), those shapes' classes and `counts`, and the sizes of all classes.

    `weights` are those of each rule at each β, and `blind` that of the frequencies alone.
    """

    def __init__(self, scores: np.ndarray, labels: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> None:
        self.frequencies = frequencies(sizes)
        # However clear the classes, the next specimen may be unlike them all: by Laplace's rule of succession, and
        # by Good and Turing's count of the classes that were seen only once.
        self.surprise = (1 + np.sum(sizes.round() <= 1)) / (sizes.sum() + 2)
        lags = np.sort(self._lags(scores), axis=2)
        leads = np.median(lags[..., min(1, len(sizes) - 1)], axis=1) if len(labels) else np.ones(len(lags))
        self.leads = np.maximum(leads, np.finfo(float).eps)

        lags, truth = self._lags(scores), (np.arange(len(labels)), labels)
        pairs = product(range(len(lags)), BETAS)
        logs = [counts @ np.log(self._one(lags, rule, beta)[truth]) for rule, beta in pairs]
        logs = np.append(logs, counts @ np.log(self.frequencies[labels])) / OVERLAP
        logs[-1] += np.log(len(logs) - 1)  # beforehand, it is an even bet that shape says nothing about class
        weights = softmax(logs)
        self.weights, self.blind = weights[:-1].reshape(len(lags), -1), weights[-1]

    def _lags(self, scores: np.ndarray) -> np.ndarray:
        posterior = scores + np.log(self.frequencies)
        return posterior.max(axis=2, keepdims=True) - posterior

    def _one(self, lags: np.ndarray, rule: int, beta: float) -> np.ndarray:
        odds = (1 + beta * lags[rule] / (self.leads[rule] * TAIL)) ** -TAIL
        return (1 - self.surprise) * odds / odds.sum(axis=1, keepdims=True) + self.surprise * self.frequencies

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """(n, classes), from scores (rules, n, classes)."""
        lags, mean = self._lags(scores), np.tile(self.blind * self.frequencies, (scores.shape[1], 1))
        for rule, b in np.argwhere(self.weights > NEGLIGIBLE * self.weights.max()):
            mean += self.weights[rule, b] * self._one(lags, rule, BETAS[b])
        return mean / mean.sum(axis=1, keepdims=True)
