from .designs import sample
from .encoding import encode, numbers, require_every_level
from .inference import dependent_pairs, infer_laws, observed_correlations, observed_space
from .laws import Categorical, Inputs, Law, check_inputs, family, is_discrete, middle_cdf
from .space import Correlations, Space, normal_scores
from .tables import FEW_VALUES, group_masks, is_text, level_codes, prediction_table, training_table

__all__ = [
    "FEW_VALUES",
    "Categorical",
    "Correlations",
    "Inputs",
    "Law",
    "Space",
    "check_inputs",
    "dependent_pairs",
    "encode",
    "family",
    "group_masks",
    "infer_laws",
    "is_discrete",
    "is_text",
    "level_codes",
    "middle_cdf",
    "normal_scores",
    "numbers",
    "observed_correlations",
    "observed_space",
    "prediction_table",
    "require_every_level",
    "sample",
    "training_table",
]
