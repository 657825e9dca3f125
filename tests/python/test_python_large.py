"""Tensors of more than 2^31 elements, whose offsets need 64 bits."""

import os

import pytest

import ingot

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.usefixtures("on_gpu"),
    pytest.mark.skipif("INGOT_EMULATED_DRIVER" in os.environ, reason="the emulator would take hours"),
]

NEEDED_BYTES = 16e9
PERIOD = 251  # of the data: a prime, so that an offset that is out by a power of two shows
SHAPES = {
    "square": (3, 26759, 26761),
    "short lines": (5, 143165581, 3),
    "long lines": (2, 2, 536870923),
    "aligned": (3, 26759, 26768),
    "short aligned lines": (5, 26843547, 16),
    "long aligned lines": (2, 2, 536870928),
}

# Each is a graph file's expression, and PyTorch's.
PROGRAMS = {
    "broadcast": ("x + x[0]", lambda x: x + x[0]),
    "reversed": ("x[::-1, :, ::-1] + 1", lambda x: x.flip(0, 2) + 1),
    "stencil": ("x[:, 1:] - x[:, :-1]", lambda x: x[:, 1:] - x[:, :-1]),
    "roll": ("np.roll(x, 1, axis=0) ^ np.roll(x, -1, axis=2)", lambda x: x.roll(1, 0) ^ x.roll(-1, 2)),
    "reshape": ("np.roll(x, 7)", lambda x: x.roll(7)),
    "transpose": ("x.mT + 1", lambda x: x.mT + 1),
    "rows": ("x - np.min(x, axis=2, keepdims=True)", lambda x: x - x.amin(2, keepdim=True)),
    "columns": ("np.max(x, axis=0)", lambda x: x.amax(0)),
}


def prepared(name):
    torch = pytest.importorskip("torch")
    if torch.cuda.mem_get_info()[0] < NEEDED_BYTES:
        pytest.skip("the GPU has too little free memory")
    expression, reference = PROGRAMS[name]
    f = ingot.compile(f"def f(x: u8[a, b, c]):\n    return {expression}\n", target="cuda").f
    return torch, f, reference


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_element_is_reached(name):
    torch, f, reference = prepared(name)
    period = torch.arange(PERIOD, dtype=torch.uint8, device="cuda")
    for label, (a, b, c) in SHAPES.items():
        assert a * b * c > 2**31
        x = period.repeat(a * b * c // PERIOD + 1)[: a * b * c].reshape(a, b, c)
        assert torch.equal(torch.from_dlpack(f(x)), reference(x)), label
        ingot.release_memory()
        torch.cuda.empty_cache()


@pytest.mark.parametrize("name", ["broadcast", "transpose", "rows", "columns"])
def test_few_elements_that_lie_far_apart(name):
    torch, f, reference = prepared(name)
    whole = torch.randint(PERIOD, (3, 32, 2**25), dtype=torch.uint8, device="cuda")
    for x in (whole[..., :64], whole[..., :64:2], whole[:1, :, :64]):
        assert torch.equal(torch.from_dlpack(f(x)), reference(x))
