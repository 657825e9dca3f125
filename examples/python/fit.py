"""Fits a softmax classifier whose data stays on the device: with SciPy's optimisers, then with one written in Ingot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

import ingot

GRAPH = Path(__file__).with_name("softmax.ingot")
PENALTY = 1e-3
TOLERANCE = 5e-4  # of the gradient's largest element
MOST_ITERATIONS = 100
METHODS: dict[str, dict[str, int]] = {"L-BFGS-B": {"maxcor": 5, "ftol": 0}, "CG": {}}

type Floats = NDArray[np.float32]
type DeviceData = tuple[ingot.Array, ingot.Array]  # the points and their labels
type Objective = Callable[[Floats], tuple[Any, Any]]


class Fit(NamedTuple):
    weights: Floats
    loss: float
    iterations: int


def make_data(points: int, features: int, classes: int) -> tuple[Floats, NDArray[np.int32]]:
    """Features of unequal scales, the first a constant, and labels drawn from a softmax model."""
    random = np.random.default_rng(0)
    x = random.standard_normal((points, features), np.float32)
    x *= np.geomspace(1, 0.1, features, dtype=np.float32)
    x[:, 0] = 1
    truth = random.standard_normal((features, classes), np.float32) * (4 / features**0.5)
    return x, np.argmax(x @ truth + random.gumbel(size=(points, classes)), axis=1).astype(np.int32)


def numpy_objective(x: Floats, labels: NDArray[np.int32]) -> Objective:
    """The same loss and gradient, derived by hand. Classes come first, since NumPy is slow along a short last axis."""
    at_labels = labels, np.arange(len(x))

    def objective(w: Floats) -> tuple[Any, Any]:
        scores = w.T @ x.T
        scores -= scores.max(axis=0)
        chosen = scores[at_labels]
        totals = np.exp(scores, out=scores).sum(axis=0)
        scores /= totals
        scores[at_labels] -= 1
        return np.mean(np.log(totals) - chosen) + PENALTY / 2 * np.vdot(w, w), (scores @ x).T / len(x) + PENALTY * w

    return objective


def ingot_objective(model: ingot.Module, data: DeviceData) -> Objective:
    """Each call sends the weights to the device, and brings back the loss and the gradient."""
    return lambda w: model.objective(w, *data, PENALTY)


def fit_with_scipy(objective: Objective, shape: tuple[int, int], method: str) -> Fit:
    def on_vectors(vector: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, gradient = objective(vector.astype(np.float32).reshape(shape))
        return float(loss), np.asarray(gradient).astype(np.float64).ravel()

    options = {"gtol": TOLERANCE, "maxiter": MOST_ITERATIONS, **METHODS[method]}
    found = scipy.optimize.minimize(on_vectors, np.zeros(shape).ravel(), jac=True, method=method, options=options)
    return Fit(found.x.astype(np.float32).reshape(shape), found.fun, found.nit)


def fit_in_one_call(model: ingot.Module, data: DeviceData, classes: int) -> Fit:
    weights, loss, iterations = model.fit(*data, classes, PENALTY, TOLERANCE, MOST_ITERATIONS)
    return Fit(np.asarray(weights), loss, iterations)


def main() -> None:
    points, features, classes = 2000, 20, 5
    x, labels = make_data(points, features, classes)
    model = ingot.compile(GRAPH)
    data = model.upload(x, labels)

    objective, shape = ingot_objective(model, data), (features, classes)
    fits = {f"SciPy's {method}": fit_with_scipy(objective, shape, method) for method in METHODS}
    fits["L-BFGS in Ingot"] = fit_in_one_call(model, data, classes)

    reference = numpy_objective(x, labels)
    best, start = fit_with_scipy(reference, shape, "L-BFGS-B"), np.log(classes)
    for name, fit in fits.items():
        print(f"{name:<18}loss {start:.4f} -> {fit.loss:.4f} in {fit.iterations} iterations")
        loss, gradient = reference(fit.weights)
        assert fit.loss < start
        assert np.max(np.abs(gradient)) < 1.01 * TOLERANCE
        np.testing.assert_allclose(fit.loss, loss, rtol=1e-5)
        np.testing.assert_allclose(fit.loss, best.loss, rtol=1e-3)
    print(f"On {model.fit.target}, every fit agrees with NumPy")


if __name__ == "__main__":
    main()
