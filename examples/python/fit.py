"""Fits a line with SciPy. The data goes to the device once; each step passes two numbers there and three back."""

import numpy as np
import scipy.optimize

import ingot

model = ingot.compile('''
def upload(values: host[f64[n]]):
    return values

def loss(line: host[f64[2]], x: f64[n], y: f64[n]):
    """The mean squared error, and its gradient."""
    error = line[0] * x + line[1] - y
    slopes = np.where(np.arange(2) == 0, np.mean(error * x), np.mean(error))
    return host(np.mean(error * error)), host(2 * slopes)
''')

random = np.random.default_rng(0)
x = random.normal(size=100_000)
y = 3 * x - 1 + random.normal(size=x.size)

line = scipy.optimize.minimize(model.loss, [0, 0], args=(model.upload(x), model.upload(y)), jac=True).x
np.testing.assert_allclose(line, np.polyfit(x, y, 1), atol=1e-4)
print(f"y = {line[0]:.3f} x {line[1]:+.3f} on {model.loss.target}, which agrees with NumPy")
