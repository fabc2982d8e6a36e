"""A linear support vector machine that keeps only the weights which matter."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_class_weight

from crosslu.crf.score_table import ScoreTable
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure

_CELLS_AT_ONCE = 1 << 24  # Classes times features in one dense fit.
_NEGLIGIBLE = 0.005  # The size of a weight, where the largest is usually from 1 to 5.


@register("SparseSVC")
class SparseSVC(Saved, LinearSVC):
    """A ``LinearSVC`` that is fitted a few classes at a time, and stored sparsely.

    Negligible weights are dropped, and the others are rounded to half precision.

    Attributes
    ----------
    weights_ : (n_features, n_classes) CSR array
        With two classes it has one column, for the second.
    """

    classes_: np.ndarray
    weights_: sparse.csr_array
    intercept_: NDArray[np.floating]

    def fit(
        self, X: sparse.csr_array, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit each class against the rest."""
        classes, numbers = np.unique(np.asarray(y), return_inverse=True)
        factors = compute_class_weight(self.class_weight, classes=classes, y=y)
        parts = list(self._fit_in_parts(X, numbers, factors, sample_weight))
        self.__dict__.pop("_table", None)
        self.weights_ = sparse.csr_array(sparse.vstack([weights for weights, _ in parts]).T)
        self.intercept_, self.classes_ = np.concatenate([bias for _, bias in parts]), classes
        return self

    def decision_function(self, X: sparse.csr_array) -> np.ndarray:
        """Return ``[row, class]`` margins or, with two classes, that of the second."""
        X = X if sparse.issparse(X) and X.format == "csr" else sparse.csr_array(X)
        weights = self.weights_
        if X.shape[1] != weights.shape[0]:
            raise ValueError(f"X has {X.shape[1]} features, and {weights.shape[0]} were fitted.")
        return self.margins(X)

    def margins(self, X: Any) -> np.ndarray:
        """Return ``decision_function`` of anything with the parts of a CSR matrix, unchecked."""
        parts = np.asarray(X.indptr, np.intp), X.indices, X.data.astype(np.float32)
        margins = self._table.scores(*parts) + self.intercept_
        return margins[:, 0] if margins.shape[1] == 1 else margins

    @property
    def coef_(self) -> np.ndarray:
        """The weights as ``LinearSVC`` has them: dense, and a row for each class."""
        return self.weights_.T.toarray().astype(np.float64)

    def check_state(self) -> None:
        n_columns = 1 if len(self.classes_) == 2 else len(self.classes_)
        ensure(self.intercept_.shape == self.weights_.shape[1:] == (n_columns,), self, "the sizes")

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_table"}

    @cached_property
    def _table(self) -> ScoreTable:
        return ScoreTable(self.weights_)

    def _fit_in_parts(
        self, X: sparse.csr_array, y: np.ndarray, factors: np.ndarray, weights: ArrayLike | None
    ) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
        n_classes = len(factors)
        n_parts = -(-n_classes * X.shape[1] // _CELLS_AT_ONCE) if self.multi_class == "ovr" else 1
        for own in np.array_split(np.arange(n_classes), max(1, min(n_parts, n_classes // 2))):
            # All the other classes become one more, whose own weights are of no use.
            labels = np.where((own[0] <= y) & (y <= own[-1]), y, n_classes)
            class_weight = dict(zip(own.tolist(), factors[own], strict=True))
            machine = LinearSVC(**self.get_params() | {"class_weight": class_weight})
            coef = machine.fit(X, labels, weights).coef_[: len(own)]
            kept = sparse.csr_array(np.abs(coef) >= _NEGLIGIBLE * min(1.0, self.C))
            values = coef[kept.nonzero()].astype(np.float16).astype(np.float32)
            bias = np.broadcast_to(machine.intercept_, len(machine.coef_))[: len(own)]
            yield sparse.csr_array((values, kept.indices, kept.indptr), coef.shape), bias
