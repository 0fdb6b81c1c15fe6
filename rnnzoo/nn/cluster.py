"""The hosts that `TF_CONFIG` names."""

import os
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from rnnzoo.errors import UserError

_Job = Literal["chief", "master", "worker", "evaluator", "ps"]
_TRAINING_JOBS = {"chief": "chief", "master": "chief", "worker": "worker"}
_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


class _Task(BaseModel):
    type: _Job
    index: int = Field(0, ge=0)


class _Config(BaseModel):
    cluster: dict[_Job, list[Annotated[str, Field(pattern=r"^\S+:\d{1,5}$")]]] = {}
    task: _Task | None = None


class Cluster(NamedTuple):
    """The addresses of the hosts that train, by job, and this host's place among them."""

    hosts: dict[str, list[str]]
    job: str = "worker"
    number: int = 0

    @property
    def size(self) -> int:
        return sum(map(len, self.hosts.values())) or 1


def cluster_from_environment() -> Cluster:
    """`master` is an older name for `chief`. The other hosts leave out `evaluator` and `ps`."""
    try:
        config = _Config.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
    except ValidationError as failure:
        error = failure.errors()[0]
        place = "".join(f", at {part}" for part in error["loc"][:2])
        raise UserError(f"TF_CONFIG{place}: {error['msg']}. Write it as {_EXAMPLE}") from None
    task, hosts = config.task, dict[str, list[str]]()
    for job, name in _TRAINING_JOBS.items():
        if addresses := config.cluster.get(job):  # type: ignore[call-overload]
            hosts[name] = hosts.get(name, []) + addresses
    if task and task.type not in _TRAINING_JOBS:
        raise UserError(
            f"TF_CONFIG gives this host the job {task.type}, which rnnzoo has no work for. Run the "
            "command only on the chief and the workers."
        )
    if len(hosts.get("chief", ())) > 1:
        raise UserError("TF_CONFIG names more than one chief or master. Make the others workers.")
    if not hosts or task is None and Cluster(hosts).size == 1:
        return Cluster({})
    if task is None or task.index >= len(config.cluster.get(task.type, ())):
        raise UserError(f"TF_CONFIG's task must be a host of its cluster, as in {_EXAMPLE}")
    return Cluster(hosts, _TRAINING_JOBS[task.type], task.index)
