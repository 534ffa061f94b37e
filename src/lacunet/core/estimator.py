"""scikit-learn's estimator protocol, without `BaseEstimator`: importing scikit-learn takes most of a second."""

from dataclasses import dataclass, fields
from typing import Any, Self

lazy from sklearn.utils import InputTags, Tags, TargetTags

from lacunet.core.exceptions import InputError, suggest_closest


@dataclass(kw_only=True, eq=False)
class Estimator:
    """A dataclass whose fields are its parameters. A subclass implements `fit` and `__sklearn_is_fitted__`."""

    @property
    def name(self) -> str:
        """The estimator's name in messages."""
        return type(self).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name.

        Parameters
        ----------
        deep : bool, default True
            Ignored, since no built-in estimator contains another.

        Returns
        -------
        dict
        """
        return {parameter.name: getattr(self, parameter.name) for parameter in fields(self)}

    def set_params(self, **parameters: object) -> Self:
        """Set parameters by name. Their values are checked in `fit`.

        Parameters
        ----------
        **parameters
            The new values.

        Returns
        -------
        self
        """
        valid_names = list(self.get_params())
        for name, value in parameters.items():
            if name not in valid_names:
                hint = suggest_closest(name, valid_names) or f" It has: {', '.join(valid_names)}."
                raise InputError(f"{self.name} has no parameter {name!r}.{hint}")
            setattr(self, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        return Tags(
            estimator_type=None, target_tags=TargetTags(required=False), input_tags=InputTags(two_d_array=False)
        )

    def _check_is_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit(graph) first.")
