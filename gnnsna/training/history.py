"""What a run logs."""

import numpy as np

# For each metric, its steps and its values. NaN is an undefined measure.
History = dict[str, tuple[np.ndarray, np.ndarray]]
