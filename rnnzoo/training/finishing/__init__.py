"""What is done to a trained network. Each step is one module, and one row of `STEPS`."""

from rnnzoo.training.finishing.calibration import Calibration
from rnnzoo.training.finishing.encoder import AttachEncoder
from rnnzoo.training.finishing.ngram_ensemble import NgramEnsemble

STEPS = (NgramEnsemble(), Calibration(), AttachEncoder())
