"""The `.keras` file: Keras's own zip archive, plus a JSON file for a pipeline's config."""

import errno
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import keras

from rnnzoo.atomic import replacing
from rnnzoo.errors import UserError
from rnnzoo.format_version import FORMAT_VERSION, check_format
from rnnzoo.hparams.shared import Common
from rnnzoo.models.assembly import without_optimizer
from rnnzoo.models.base import ZooModel
from rnnzoo.models.builders.parts import optimizer_for
from rnnzoo.models.introspection import Recipe

MEMBER = "rnnzoo.json"
MAX_JSON_BYTES = 512 * 2**20
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DAMAGE = zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError, RuntimeError


def write(path: Path, model: keras.Model, pipeline_config: dict[str, Any]) -> None:
    """Save atomically. The optimizer's state is left out."""
    if path.suffix != ".keras":
        raise UserError(f"{path}: a model's file name must end in .keras.")
    with replacing(path) as partial:
        without_optimizer(model).save(partial)
        with zipfile.ZipFile(partial, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
            file.writestr(MEMBER, json.dumps({"format_version": FORMAT_VERSION, **pipeline_config}))


def read(path: Path) -> tuple[keras.Model, dict[str, Any] | None]:
    """The model, and the pipeline's config if there is one. No code from the file is run."""
    pipeline_config = _pipeline_config(path)
    try:
        model = keras.saving.load_model(path, safe_mode=True)
    except UserError:
        raise
    except Exception as error:  # Keras reports a faulty archive with errors of every kind.
        if isinstance(error, OSError) and error.errno in _NO_SPACE:  # It unpacks beside the file.
            raise OSError(error.errno, os.strerror(error.errno), str(path.parent)) from None
        raise _load_error(error) from error
    if pipeline_config is None and not isinstance(model, ZooModel):
        raise UserError("rnnzoo did not write this model. Open it with keras.saving.load_model.")
    if isinstance(model, ZooModel) and not model.compiled:
        model.compile(_optimizer_of(model.recipe))
    return model, pipeline_config


def _optimizer_of(recipe: Recipe) -> Any:
    """A new optimizer like the one that the model was trained with."""
    if not recipe.is_zoo_model:  # A user's builder chose it.
        return "adam"
    values: dict[str, Any] = {"global_clipnorm": None, **recipe.hparams}
    return optimizer_for(Common.model_construct(**values))


def _pipeline_config(path: Path) -> dict[str, Any] | None:
    try:
        with zipfile.ZipFile(path) as file:
            sizes = {member.filename: member.file_size for member in file.infolist()}
            if "config.json" not in sizes or path.suffix != ".keras":
                raise UserError("This is no .keras model. Give the model.keras of a run.")
            if max(sizes["config.json"], sizes.get(MEMBER, 0)) > MAX_JSON_BYTES:
                raise UserError(f"Its settings are over the limit of {MAX_JSON_BYTES:,} bytes.")
            if file.testzip() is not None:
                raise zipfile.BadZipFile
            if MEMBER not in sizes:
                return None
            pipeline_config = json.loads(file.read(MEMBER))
            check_format(pipeline_config["format_version"])
            return pipeline_config
    except UserError:
        raise
    except _DAMAGE:
        raise UserError("This file is damaged, or is no .keras model. Copy it again.") from None


def _load_error(error: BaseException) -> UserError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, UserError):
            return UserError(str(cause))
        cause = cause.__cause__ or cause.__context__
    return UserError(
        f"Keras cannot load this model safely ({str(error).strip()[:160]!r}). It is damaged, holds "
        "code, or uses layers of your own, whose module must be imported first (--import MODULE)."
    )
