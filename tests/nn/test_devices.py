import json

import pytest

import rnnzoo
from rnnzoo.nn import devices
from rnnzoo.nn.cluster import Cluster, cluster_from_environment

HOSTS = {"master": ["a:1"], "worker": ["b:1", "c:1"], "evaluator": ["d:1"]}


def cluster_of(monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config if isinstance(config, str) else json.dumps(config))
    return cluster_from_environment()


def test_a_master_is_the_chief_and_an_evaluator_does_not_train(monkeypatch):
    found = cluster_of(monkeypatch, {"cluster": HOSTS, "task": {"type": "master", "index": 0}})
    assert found == Cluster({"chief": ["a:1"], "worker": ["b:1", "c:1"]}, "chief", 0)
    assert cluster_of(monkeypatch, {"environment": "cloud"}).size == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "Invalid JSON"),
        ("[]", "TF_CONFIG"),
        ({"cluster": {"worker": "a:1"}}, "at cluster, at worker"),
        ({"cluster": {"worker": ["a", "b"]}}, "at cluster, at worker"),
        ({"cluster": {"workers": ["a:1"]}}, "at workers"),
        ({"cluster": HOSTS}, "task must be a host"),
        ({"cluster": HOSTS, "task": {"type": "worker", "index": 2}}, "task must be a host"),
        ({"cluster": HOSTS, "task": {"type": "evaluator"}}, "the job evaluator"),
        ({"cluster": HOSTS | {"chief": ["e:1"]}, "task": {"type": "chief"}}, "more than one chief"),
    ],
)
def test_a_bad_cluster_is_named(monkeypatch, config, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        cluster_of(monkeypatch, config)


def test_workers_take_the_visible_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    shares = [(0, 0), (0, 1), (1, 1), (3, 1), (1, 2)]
    found = [devices.environment_for(*share)["CUDA_VISIBLE_DEVICES"] for share in shares]
    assert found == ["", "4", "6", "4", "7,4"]
