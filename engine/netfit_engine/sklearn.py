"""Estimators for scikit-learn, which the extra `netfit[sklearn]` installs."""

import warnings
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, _safe_indexing, assert_all_finite, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import Auto
from netfit_engine.common.resources import Resources
from netfit_engine.families.registry import AnyModel, AnyOptimizer, AnyRegularizer
from netfit_engine.model.prediction import Prediction
from netfit_engine.objective.losses import LossName
from netfit_engine.objective.regularizers import Pruning
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.pipeline.train import train
from netfit_engine.planning.decision import Decision
from netfit_engine.planning.spec import AutoModel, Blend, Extrapolation, Spec
from netfit_engine.preprocess.scaling import Scaling
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import Categorical, label_text
from netfit_engine.table.document import Document
from netfit_engine.table.frames import as_table
from netfit_engine.validation.splits import Split

__all__ = ["NetfitClassifier", "NetfitRegressor"]

_SPEC_FIELDS = {one.name for one in fields(Spec)}


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Each parameter is the field of `Spec` with its name. None stands for that field's default."""

    model: AnyModel | Blend | AutoModel | None = None
    optimizer: AnyOptimizer | None = None
    regularizer: AnyRegularizer | None = None
    pruning: Pruning | None = None
    stopping: Stopping | None = None
    split: Split | None = None
    loss: LossName | Auto = "auto"
    ensemble: int = 1
    bagging: bool = False
    private: bool = False
    categorical: tuple[str, ...] = ()
    scaling: Scaling | Auto = "auto"
    transforms: dict[str, Treatment] | None = None
    extrapolation: Extrapolation | Auto = "auto"
    precision: Literal["mixed", "double"] = "mixed"
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None

    def to_document(self) -> Document:
        """Return the fitted model as a JSON document, which a service can import."""
        check_is_fitted(self)
        return self.model_.to_document()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any, targets: dict[str, Any], weights: Any, **settled: Any) -> None:
        inputs = self._inputs(X, reset=True)
        table = dict(inputs)
        names = [_add_column(table, name, column) for name, column in targets.items()]
        parameters = self.get_params(deep=False).items()
        asked = {name: one for name, one in parameters if name in _SPEC_FIELDS and one is not None}
        spec = Spec(target=names[0] if len(names) == 1 else tuple(names), **asked | settled)
        if weights is not None:
            weights = _row_weights(weights, len(next(iter(targets.values()))))
            spec = replace(spec, sample_weight=_add_column(table, "sample_weight", weights))
        declared = [name for name, column in inputs.items() if _is_declared_category(column)]
        labels = tuple(dict.fromkeys([*spec.categorical, *declared]))
        spec = replace(spec, categorical=labels, seed=self._seed())
        self.result_ = train(table, spec, resources=Resources(effective_n_jobs(self.n_jobs)))
        self.model_ = self.result_.model

    def _predict(self, X: Any, interval: float | None = None) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(self._inputs(X, reset=False), interval=interval)

    def _inputs(self, X: Any, *, reset: bool) -> dict[str, Any]:
        """Return the columns by name. An array must be numeric. A data frame keeps its types."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
            X = validate_data(self, X, reset=reset, **checks)
        numbered = [f"x{at}" for at in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", getattr(X, "column_names", numbered))
        column_at = X.column if hasattr(X, "column_names") else partial(_safe_indexing, X, axis=1)
        inputs = {name: column_at(at) for at, name in enumerate(names)}
        for name, column in as_table(inputs).items():
            if isinstance(column, np.ndarray) and column.dtype.kind == "f":
                assert_all_finite(column, allow_nan=True, input_name=f"X[{name!r}]")
        return inputs

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


@dataclass(kw_only=True, eq=False, repr=False)
class NetfitRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predicts one or more numeric targets.

    The parameters are fields of `Spec`, and `random_state` is its seed. After fitting, `model_` is
    the engine's model and `result_` is the result of training.
    """

    huber_delta: float | None = None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        amounts = validate_data(self, y=y, multi_output=True, y_numeric=True)
        if amounts.dtype.kind == "m":
            amounts = amounts / np.timedelta64(1, "s")
        self._target_shape = amounts.shape[1:]
        columns = amounts.astype(np.float64).reshape(len(amounts), -1).T
        targets = dict(zip(_target_names(y, len(columns)), columns, strict=True))
        self._fit(X, targets, sample_weight, task="regression")
        return self

    def predict(self, X: Any) -> Floats:
        return self._predict(X).values.reshape(-1, *self._target_shape)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Return the lower and the upper bounds, each with the shape of the predictions."""
        found = self._predict(X, coverage)
        lower, upper = np.array([found.lower, found.upper]).reshape(2, -1, *self._target_shape)
        return lower, upper

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class NetfitClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts a class.

    The parameters are fields of `Spec`, and `random_state` is its seed. After fitting, `model_` is
    the engine's model and `result_` is the result of training.
    """

    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    decision: Decision | None = None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        target = {_target_names(y, 1)[0]: Categorical(codes, tuple(self.classes_.tolist()))}
        weights = self.class_weight
        if isinstance(weights, dict):
            is_seen = _row_weights(1 if sample_weight is None else sample_weight, len(codes)) > 0
            weights = _of_classes(weights, self.classes_[np.unique(codes[is_seen])].tolist())
        self._fit(X, target, sample_weight, task="classification", class_weight=weights)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = self._predict(X).labels
        return np.array(labels, dtype=self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """Return a column for each of `classes_`. A class that the model never saw gets zeros."""
        values = self._predict(X).values
        places = {label: at for at, label in enumerate(self.classes_.tolist())}
        probabilities = np.zeros((len(values), len(places)))
        probabilities[:, [places[label] for label in self.model_.classes or ()]] = values
        return probabilities


def _row_weights(weights: Any, rows: int) -> Any:
    given = np.full(rows, weights) if isinstance(weights, Real) else weights
    checked = check_array(given, ensure_2d=False, input_name="sample_weight")
    if checked.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {checked.shape}, for {rows} rows.")
    return checked


def _of_classes(weights: dict[Any, float], classes: list[Any]) -> dict[str, float]:
    """Return the weights of these classes. A fold of a cross-validation may lack the others."""
    named = {label_text(np.asarray(label).item()): weight for label, weight in weights.items()}
    present = set(map(label_text, classes))
    # If a name matches no class while some class has no weight, the name may be a misspelling.
    if (absent := sorted(named.keys() - present)) and present - named.keys():
        warnings.warn(f"class_weight names {absent}, which y does not have.", stacklevel=3)
    return {label: weight for label, weight in named.items() if label in present}


def _is_declared_category(column: Any) -> bool:
    """Return whether the column's type is pandas's `category` or Arrow's `dictionary`."""
    kind = str(column.dtype if hasattr(column, "dtype") else column.type)
    return kind.startswith(("category", "dictionary"))


def _target_names(y: Any, count: int) -> list[str]:
    """Return the names of a series or of a data frame's columns, or else make up names."""
    names = list(getattr(y, "column_names", getattr(y, "columns", [getattr(y, "name", None)])))
    if all(isinstance(name, str) and name for name in names) and len(set(names)) == count:
        return names
    return ["y"] if count == 1 else [f"y{at}" for at in range(count)]


def _add_column(table: dict[str, Any], name: str, column: Any) -> str:
    """Add the column under a name that no other column has, and return that name."""
    while name in table:
        name += "_"
    table[name] = column
    return name
