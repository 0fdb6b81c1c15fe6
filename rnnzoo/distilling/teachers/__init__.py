"""What can teach. Each kind is one module, and one row of `TEACHERS`."""

from rnnzoo.distilling.teachers.base import Teacher
from rnnzoo.distilling.teachers.fine_tuned import FineTunedTransformer
from rnnzoo.distilling.teachers.saved_model import SavedModel
from rnnzoo.distilling.teachers.trained import TrainedOnLabels

TEACHERS: tuple[type[Teacher], ...] = (TrainedOnLabels, FineTunedTransformer, SavedModel)
"""The first that accepts a run's setting `teacher` is used."""
