import math

import numpy as np
import pytest
import torch

from mpp.engine.optim.clipping import PercentileClipper


@pytest.mark.parametrize("percentile", [0, 10, 55, 100])
def test_steps_that_overflow_do_not_count(percentile):
    clip, parameter, norms = PercentileClipper(percentile), torch.zeros(3), []
    for step in range(20):
        parameter.grad = torch.randn(3) * {0: torch.inf, 7: torch.nan}.get(step, 1)
        norm = parameter.grad.norm().item()
        assert clip([parameter]).item() == pytest.approx(norm, nan_ok=True)
        if math.isfinite(norm):
            norms.append(norm)
            expected = min(norm, np.percentile(norms, percentile))
            assert parameter.grad.norm().item() == pytest.approx(expected, rel=1e-4)
