"""The tasks, such as tagging and classification. Each is one folder, and one row of `TASKS`."""

from collections.abc import Container

from rnnzoo.tasks.base import Task
from rnnzoo.tasks.classification.task import ClassificationTask
from rnnzoo.tasks.multi_label.task import MultiLabelTask
from rnnzoo.tasks.regression.task import RegressionTask
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask
from rnnzoo.tasks.tagging.task import TaggingTask

_ALL = (TaggingTask, ClassificationTask, MultiLabelTask, RegressionTask, Seq2SeqTask)
TASKS: dict[str, type[Task]] = {task.name: task for task in _ALL}


def tasks_for(hparams: Container[str]) -> list[str]:
    """The tasks that a builder with these hyperparameters can do."""
    return [
        name
        for name, task in TASKS.items()
        if task.head_hparam in hparams and task.input_kind.hparam in hparams
    ]
