"""The workloads that take derivatives, which NumPy cannot, with their backward passes written out."""

from typing import Any

import numpy as np
from scipy.special import expit, log_softmax


def layer_norm_backward(x: Any, gain: Any, bias: Any, dy: Any) -> Any:
    centred = x - x.mean(axis=1, keepdims=True)
    scale = 1 / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
    normal, back = centred * scale, dy * gain
    dx = scale * (back - back.mean(axis=1, keepdims=True) - normal * (back * normal).mean(axis=1, keepdims=True))
    return dx, (dy * normal).sum(axis=0), dy.sum(axis=0)


def over_five_maps(x: Any) -> Any:
    sums = x.copy()
    for shift in 1, 2:
        sums[:, shift:] += x[:, :-shift]
        sums[:, :-shift] += x[:, shift:]
    return sums


def cross_map_norm_backward(x: Any, dy: Any) -> Any:
    base = 1 + 0.01 * over_five_maps(x * x)
    direct = dy * base**-0.75
    return direct - 2 * 0.01 * 0.75 * x * over_five_maps(direct * x / base)


def logistic_objective(w: Any, X: Any, y: Any) -> Any:
    margins = -y * (X @ w)
    return np.log1p(np.exp(margins)).mean(), (-y * expit(margins) / len(y)) @ X


def training_step(W1: Any, b1: Any, W2: Any, b2: Any, X: Any, targets: Any) -> Any:
    hidden = np.tanh(X @ W1 + b1)
    logs = log_softmax(hidden @ W2 + b2, axis=1)
    d2 = (np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets) / len(X)
    d1 = d2 @ W2.T * (1 - hidden * hidden)
    loss = -(targets * logs).sum() / len(X)
    return loss, W1 - 0.1 * (X.T @ d1), b1 - 0.1 * d1.sum(0), W2 - 0.1 * (hidden.T @ d2), b2 - 0.1 * d2.sum(0)


def phase_retrieval(z: Any, measured: Any) -> Any:
    spectrum = np.fft.fft2(z, norm="ortho")
    magnitude = np.abs(spectrum)
    misfit = magnitude - measured
    return (misfit * misfit).mean(), np.fft.ifft2(spectrum * (2 / misfit.size * misfit / magnitude), norm="ortho")
