"""How far a figure moves from run to run when nothing has changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .jackknife import Array

# A variance this many times the usual one comes from a change or a bad night, and is no part of the usual noise.
_UNUSUAL_VARIANCE = 10
# The same for the square of a single move: four standard errors.
_UNUSUAL_MOVE = 16
# The median of the square of a standard normal variable.
_MEDIAN_SQUARE = 0.455
# With fewer moves than this, one real change would pass for the usual scatter.
_FEWEST_MOVES = 5


class Noise(NamedTuple):
    # Of each run's figure.
    variances: Array
    # Of Student's t, for how well those are known.
    degrees: float


def noise_of(levels: Array, sizes: Array, move_variances: Array, degrees: float, *, is_understated: bool) -> Noise:
    """What the samples' own changes explain, or the scatter of the runs if that is more.

    `levels` are the runs' figures, not all equal, and `sizes` their numbers of samples. `move_variances` has the
    variance of each move from one run to the next as its samples give it, and `degrees` the degrees of freedom of all
    of those together. `is_understated` says that they take samples for independent which are not.
    """
    import numpy

    of_samples = _from_samples(sizes, move_variances)
    # A model that never varies has no noise, and the weights must still be finite.
    variances = numpy.maximum(of_samples, (1e-4 * numpy.ptp(levels)) ** 2)
    if len(move_variances) < _FEWEST_MOVES:
        return Noise(variances, degrees)
    # Something may move all samples of a run together, such as a server's load or a checkpoint's luck.
    squares = numpy.diff(levels) ** 2 / (variances[1:] + variances[:-1])
    typical = max(1.0, float(numpy.median(squares)) / _MEDIAN_SQUARE)
    usual = squares[squares <= _UNUSUAL_MOVE * typical]
    excess = max(1.0, float(usual.mean()))
    # Neighbouring moves share a run, so three of them are worth two independent ones.
    of_scatter = 2 / 3 * len(usual)
    if is_understated:
        # A figure of very few clusters is far from normal, and half the degrees give it the heavier tails.
        return Noise(variances * excess, of_scatter / 2)
    # The more the noise rests on the scatter, the less well it is known. It does so wholly once that has doubled it.
    share = min(1.0, excess - 1)
    return Noise(variances * excess, 1 / ((1 - share) / degrees + share / of_scatter))


def _from_samples(sizes: Array, move_variances: Array) -> Array:
    """One variance for a sample, pooled over the runs. A run that is far noisier than the rest keeps its own."""
    import numpy

    of_one_sample = move_variances / (1 / sizes[1:] + 1 / sizes[:-1])
    limit = _UNUSUAL_VARIANCE * float(numpy.median(of_one_sample))
    if limit <= 1e-9 * of_one_sample.max():
        limit = numpy.inf
    pooled = of_one_sample[of_one_sample <= limit].mean()
    # A noisy run shows in both the move to it and the move from it.
    padded = numpy.pad(of_one_sample, 1, mode="edge")
    own = numpy.minimum(padded[1:], padded[:-1])
    variances: Array = numpy.where(own > limit, own, pooled) / sizes
    return variances
