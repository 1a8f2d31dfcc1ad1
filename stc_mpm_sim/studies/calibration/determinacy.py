"""Which of a fit's keys its curve does not determine."""

import numpy as np

# A key is not determined if a change of 10% in it moves the curve by under 0.5%, or if the misfit leaves it 25%
# uncertain. Keys cannot be told apart if together they can cancel all but a tenth of their separate effects.
LEAST_SENSITIVITY = 0.05
MOST_UNCERTAINTY = 0.25
LEAST_INDEPENDENCE = 0.1


def undetermined(keys: list[str], jacobian: np.ndarray, residuals: np.ndarray, measured: np.ndarray) -> list[str]:
    """A caution for each. `jacobian` is by the keys' logarithms, and all three are in shares of the peak."""
    sizes = np.linalg.norm(jacobian, axis=0)
    # A misfit that runs on from sample to sample does not average out as noise does.
    persistence = np.clip(residuals[1:] @ residuals[:-1] / max(residuals @ residuals, 1e-30), 0, 0.95)
    noise = np.sqrt(np.mean(residuals**2) * (1 + persistence) / (1 - persistence)) / MOST_UNCERTAINTY
    idle = sizes < max(LEAST_SENSITIVITY * np.linalg.norm(measured), noise)
    cautions = [f"{key} barely changes this curve, so its value is not determined" for key in np.array(keys)[idle]]
    if (~idle).sum() < 2:
        return cautions
    _, strengths, directions = np.linalg.svd(jacobian[:, ~idle] / sizes[~idle])
    weak = directions[(strengths >= max(LEAST_INDEPENDENCE, noise / sizes[~idle].max())).sum() :]
    tangled = np.array(keys)[~idle][np.linalg.norm(weak, axis=0) > 0.15]
    if len(tangled) > 1:
        cautions.append(f"{' and '.join(tangled)} cannot be told apart by this curve; measure one and fit the others")
    return cautions
