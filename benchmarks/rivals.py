"""Plain, independent versions of what shapelab does, for the benchmarks to compare with."""

import numpy as np
import pywt
from scipy.interpolate import RBFInterpolator
from scipy.linalg import null_space
from scipy.special import entr
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold


def preshapes(points):
    z = points[..., 0] + 1j * points[..., 1]
    z = z - z.mean(axis=-1, keepdims=True)
    return z / np.linalg.norm(z, axis=-1, keepdims=True)


def mean_of(z):
    return np.linalg.eigh(z.T @ z.conj())[1][:, -1]


def turned(z, mean):
    fits = z.conj() @ mean
    return z * (fits / abs(fits))[..., None]


def flat(z):
    return np.concatenate([z.real, z.imag], axis=-1)


def spline_of_mean(mean, shape):
    """Missing points from a thin-plate spline that carries the mean onto the points that are present."""
    present = ~np.isnan(shape[:, 0])
    return RBFInterpolator(mean[present], shape[present], kernel="thin_plate_spline")(mean)


def shrunk_log_density(train, test, smooth):
    """The mean log-density of `test` under (1 − w) S + w K, tuned by cross-validation on `train`.

    K is the identity (ridge-regularised PCA) or, if `smooth`, a periodic Matérn-like kernel plus white noise.
    """
    mean = mean_of(preshapes(train))
    m, one = len(mean), np.ones(len(mean))
    tangent = null_space(flat(np.array([one, 1j * one, mean, 1j * mean])))
    x, y = (flat(turned(preshapes(p), mean)) @ tangent for p in (train, test))
    frequency = np.abs(np.fft.fftfreq(m, 1 / m))
    spectra = [one]
    if smooth:
        decays = [(1 + (frequency / knee) ** 2) ** -power for knee in (1, 3, 8) for power in (1, 1.5, 2, 3)]
        spectra += [d / d.mean() + noise for d in decays for noise in (1e-4, 1e-3, 1e-2, 1e-1)]
    weights = np.geomspace(1e-3, 0.999, 30)[:, None]

    def scores(a, b, log_determinant, spread):
        """For each weight, of b given a, both whitened by K."""
        _, values, axes = np.linalg.svd((a - a.mean(axis=0)) / np.sqrt(len(a) - 1), full_matrices=False)
        b = b - a.mean(axis=0)
        along, off = ((b @ axes.T) ** 2).mean(axis=0), weights * spread
        variances, rest = (1 - weights) * values**2 + off, a.shape[1] - len(values)
        outside = ((b**2).sum(axis=1).mean() - along.sum()) / off + rest * np.log(off)
        inside = (along / variances + np.log(variances)).sum(axis=1)
        return -(inside + outside[:, 0] + log_determinant + a.shape[1] * np.log(2 * np.pi)) / 2

    best = (-np.inf, 0.0)
    for spectrum in spectra:
        kernel = np.fft.ifft(spectrum).real[(np.arange(m)[:, None] - np.arange(m)) % m]
        kernel = tangent.T @ np.kron(np.eye(2), kernel) @ tangent
        root = np.linalg.cholesky(kernel)
        a, b = np.linalg.solve(root, x.T).T, np.linalg.solve(root, y.T).T
        fixed = 2 * np.log(root.diagonal()).sum(), x.var(axis=0, ddof=1).sum() / kernel.trace()
        held = sum(scores(a[i], a[j], *fixed) for i, j in KFold(min(len(a), 10)).split(a))
        best = max(best, (held.max(), scores(a, b, *fixed)[held.argmax()]))
    return best[1]


def _packets(row):
    return [pywt.WaveletPacket(signal, "db6", "periodization", maxlevel=5) for signal in row.reshape(2, -1)]


class PlainModel:
    """The paper's estimator, as a loop over `pywt.WaveletPacket` and scikit-learn's PCA."""

    def __init__(self, points, basis):
        z = preshapes(points)
        mean = np.linalg.svd(z, full_matrices=False)[2][0]
        self.mean = mean * np.exp(-0.5j * np.angle(mean @ mean))
        trees = [_packets(row) for row in flat(turned(z, self.mean))]

        def node(path):
            return np.array([[tree[path].data for tree in pair] for pair in trees])

        def search(path):
            cost = entr(node(path).var(axis=0) / total).sum()
            if len(path) == 5:
                return cost, [path]
            (low, a), (high, b) = search(path + "a"), search(path + "d")
            return min((cost, [path]), (low + high, a + b))

        total = node("").var(axis=0).sum(axis=1, keepdims=True)
        paths = (
            search("")[1]
            if basis == "best"
            else [""]
            if basis == "pca"
            else ["aaaaa", *("a" * j + "d" for j in range(5))]
        )
        rows = {path: node(path).reshape(len(z), -1) for path in paths}
        self.parts = {
            path: PCA(min(len(z) - 1, x.shape[1]), svd_solver="full").fit(x) for path, x in rows.items()
        }

    def _join(self, coefficients):
        if "" in coefficients:
            return coefficients[""]
        trees = [pywt.WaveletPacket(None, "db6", "periodization", maxlevel=5) for _ in "xy"]
        for path, values in coefficients.items():
            trees[0][path], trees[1][path] = values.reshape(2, -1)
        return np.concatenate([tree.reconstruct() for tree in trees])

    def error(self, shape):
        row, kept = flat(turned(preshapes(shape), self.mean)), {}
        trees = _packets(row)
        for path, pca in self.parts.items():
            reach = 3 * np.sqrt(pca.explained_variance_)
            scores = pca.transform([np.concatenate([tree[path].data for tree in trees])])
            kept[path] = pca.inverse_transform(scores.clip(-reach, reach))[0]
        return np.hypot(*(self._join(kept) - row).reshape(2, -1)).max()

    def specificity(self, points, rng):
        shapes, errors = turned(preshapes(points), self.mean), []
        draws = {
            p: pca.inverse_transform(
                rng.normal(0, np.sqrt(pca.explained_variance_), (1000, pca.n_components_))
            )
            for p, pca in self.parts.items()
        }
        for i in range(1000):
            x, y = self._join({path: values[i] for path, values in draws.items()}).reshape(2, -1)
            errors.append(np.abs(shapes - (x + 1j * y)).max(axis=1).min())
        return np.mean(errors)
