"""Each intent as the mean of its sentences' vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from crosslu.hub.frozen import unit
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure

_MOST_AXES = 128
_SHRINKAGE = 3.0  # Added to each axis's variance, in units of the mean variance.


@register("Prototypes")
@dataclass(frozen=True, eq=False)
class Prototypes(Saved):
    """Compares vectors with the classes' means, heeding less what varies within the classes.

    That is the wording, the slots' values and the language.

    Attributes
    ----------
    centre : (width,) float32
    axes : (n_axes, width) float32
        Orthogonal. The square of each one's length is the share of it that is taken out.
    means : (n_classes, width) float32
    """

    centre: NDArray[np.float32]
    axes: NDArray[np.float32]
    means: NDArray[np.float32]

    @classmethod
    def learn(cls, vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Prototypes:
        """Fit to vectors whose classes are numbered from 0."""
        shares = (weights / weights.sum()).astype(np.float32)
        members = csr_array((shares, (classes, np.arange(len(classes)))))
        means = members @ vectors / members.sum(axis=1)[:, None]
        residuals = (vectors - means[classes]) * np.sqrt(shares)[:, None]
        floor = _SHRINKAGE * float((residuals**2).sum()) / vectors.shape[1] + 1e-9
        n_axes = min(_MOST_AXES, *residuals.shape)
        _, spreads, axes = randomized_svd(residuals, n_axes, n_iter=3, random_state=0)
        axes *= np.sqrt(1 - np.sqrt(floor / (floor + spreads**2)))[:, None]
        centre = shares @ vectors
        return cls(centre, axes, unit(members @ _whitened(vectors, centre, axes)))

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """Return ``[vector, class]``."""
        centre, axes, means = self._exact
        return _whitened(vectors, centre, axes) @ means.T

    @cached_property
    def _exact(self) -> list[np.ndarray]:
        """In double precision, so that rounding does not tell of the batch."""
        return [array.astype(np.float64) for array in (self.centre, self.axes, self.means)]

    def check_state(self) -> None:
        is_sound = self.centre.shape == self.axes.shape[1:] == self.means.shape[1:]
        ensure(is_sound and self.centre.ndim == 1, self, "the sizes")


def _whitened(vectors: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    centred = vectors - centre
    return unit(centred - centred @ axes.T @ axes)
