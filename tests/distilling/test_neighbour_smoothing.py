import numpy as np

from rnnzoo.distilling.teachers import neighbour_smoothing


def test_a_text_takes_the_class_of_those_around_it(monkeypatch):
    monkeypatch.setattr(neighbour_smoothing, "POOL", 150)
    rng, labels = np.random.default_rng(0), ["a", "b", "c"] * 100
    vectors = np.eye(3)[np.arange(300) % 3] + rng.normal(0, 0.05, (300, 3))
    taught = [(("b", 0.6), ("a", 0.4)), *(((x, 0.9), ("d", 0.1)) for x in labels[1:])]
    found = neighbour_smoothing.smoothed(taught, vectors / np.linalg.norm(vectors, axis=1)[:, None])
    assert [each[0][0] for each in found] == labels
    assert found[0] == (("a", 0.65), ("b", 0.3))
