"""Reading TensorBoard's files back."""

from collections import defaultdict

from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.plugins.hparams import metadata
from tensorboard.util.tensor_util import make_ndarray


def _values(folder):
    for path in sorted(folder.rglob("*tfevents*")):
        for event in EventFileLoader(str(path)).Load():
            yield from ((event.step, value) for value in event.summary.value)


def events(folder):
    """The steps and values of each tag."""
    found = defaultdict(list)
    for step, value in _values(folder):
        if not value.tag.startswith("_hparams_"):
            found[value.tag].append((step, make_ndarray(value.tensor)))
    return dict(found)


def hparams_records(folder):
    starts = [v for _, v in _values(folder) if v.tag == metadata.SESSION_START_INFO_TAG]
    infos = [
        metadata.parse_session_start_info_plugin_data(v.metadata.plugin_data.content)
        for v in starts
    ]
    return [
        {k: getattr(v, v.WhichOneof("kind")) for k, v in info.hparams.items()} for info in infos
    ]
