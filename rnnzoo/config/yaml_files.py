"""Reading and writing YAML 1.2 settings. Only plain data is ever constructed."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from rnnzoo.data.files import expanded
from rnnzoo.data.sources import is_on_disk
from rnnzoo.errors import UserError, shown
from rnnzoo.pretrained.hub import is_hub_name

MAX_CONFIG_BYTES = 100_000
_MAX_DEPTH = 8
MOVABLE_SETTINGS = ("train", "dev", "test", "unlabelled", "vectors", "out")
"""The settings whose files a run knows by their content, so that they may move."""
PATH_SETTINGS = (*MOVABLE_SETTINGS, "encoder", "teacher")


def parse_yaml(text: str, place: str) -> Any:
    """The value of some YAML. Aliases are refused, since a few of them can stand for gigabytes."""
    yaml, depth = YAML(typ="safe", pure=True), 0
    try:
        for event in yaml.parse(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            if isinstance(event, AliasEvent) or depth > _MAX_DEPTH:
                line = event.start_mark.line + 1
                raise UserError(f"{place}:{line}: write plain values, not aliases or deep nesting.")
        return yaml.load(text)
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{place}:{mark.line + 1}" if mark else place
        problem = getattr(error, "problem", None) or str(error)
        hint = " It has no-break spaces: retype them as plain ones." * ("\xa0" in text)
        raise UserError(f"{where}: this is not valid YAML: {shown(problem, 200)}.{hint}") from None


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a file. Its relative paths start from its own folder."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UserError(f"{path}: a config may have at most {MAX_CONFIG_BYTES:,} bytes.")
        values = parse_yaml(data.decode("utf-8-sig"), str(path))
    except OSError as error:
        raise UserError(f"{path}: cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: this is not UTF-8. Save the config as UTF-8.") from None
    if not isinstance(values, dict) or not all(isinstance(key, str) for key in values):
        raise UserError(f"{path}: expected lines of `key: value`, such as `model: bilstm`.")
    for key, value in values.items():
        is_file_of_names = key.endswith("_names") and isinstance(value, str) and "," not in value
        if key in PATH_SETTINGS or is_file_of_names or key == "model" and ".keras" in str(value):
            values[key] = anchored(value, path.parent)
    return values


def anchored(source: Any, folder: Path) -> Any:
    """Make a path absolute, or a pair of paths, starting from `folder`. Other values stay."""
    if isinstance(source, str) and source.count(",") == 1 and not (folder / source).exists():
        parts = source.split(",")
        if all((folder / expanded(part)).exists() for part in parts):
            source = parts
    if source == "-" or is_hub_name(source):
        return source
    if isinstance(source, str | Path):
        return str((folder / expanded(source)).absolute())
    if is_on_disk(source):
        return [anchored(part, folder) for part in source]
    return source


def yaml_text(values: Mapping[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 10_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(dict(values), text)
    return text.getvalue()
