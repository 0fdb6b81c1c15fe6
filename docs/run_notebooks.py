"""Run the named notebooks, and keep their outputs without logs, times or live frames."""

import os
import signal
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import nbclient
import nbformat
from tensorboard import manager


def executed(path: Path, folder: Path) -> nbformat.NotebookNode:
    """The notebook after a run in `folder`. The TensorBoard servers that it starts are stopped."""
    notebook = nbformat.read(path, as_version=4)
    # TensorBoard lists its servers in the temporary folder, so this one has only the notebook's.
    with patch.dict(os.environ, TMPDIR=str(folder)), patch("tempfile.tempdir", str(folder)):
        try:
            nbclient.execute(notebook, cwd=str(folder), timeout=1800, record_timing=False)
        finally:
            for server in manager.get_all():
                os.kill(server.pid, signal.SIGTERM)
    return notebook


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            notebook = executed(path, Path(folder))
        notebook.metadata.pop("language_info", None)
        for cell in notebook.cells:
            if "outputs" in cell:
                lasting = (each for each in cell.outputs if "<iframe" not in str(each))
                cell.outputs = [each for each in lasting if each.get("name") != "stderr"]
        nbformat.write(notebook, path)


if __name__ == "__main__":
    main()
