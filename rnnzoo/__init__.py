"""Exact, fast recurrent models for Keras: `rnnzoo.build(name, **hparams)`."""

from rnnzoo import crf, layers
from rnnzoo.declarations import Search
from rnnzoo.errors import UserError
from rnnzoo.models.tagger import Tagger
from rnnzoo.registry import build, list_models, register
from rnnzoo.loading import load
from rnnzoo.training.run import train
