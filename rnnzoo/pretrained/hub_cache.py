"""Downloading a Hub model's files, and telling a missing file from an unreachable one.

Which files a model has decides how it is read: one without `tokenizer_config.json` is lower-cased.
So a file counts as missing only if the Hub says so, now or in a cached response.
"""

import logging
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from rnnzoo.quieting import quiet_below


def first_file(repository: str, revision: str | None, name: str) -> Path | None:
    """Download the file that pins a revision to a commit. None if the model has no such file."""
    with _quiet(), suppress(errors.RemoteEntryNotFoundError):
        return Path(hub.hf_hub_download(repository, name, revision=revision))
    return None


def further_file(repository: str, snapshot: Path, name: str) -> Path | None:
    """Download a file of the commit that is cached in `snapshot`. None if it has no such file."""
    commit = snapshot.name
    if (snapshot / name).is_file():
        return snapshot / name
    # The Hub client writes this marker too, but not if a proxy stripped the response's headers.
    absence = snapshot.parent.parent / ".no_exist" / commit / name
    if absence.is_file() or _is_not_in_cached_listing(repository, commit, name):
        return None
    with _quiet():
        try:
            return Path(hub.hf_hub_download(repository, name, revision=commit))
        except errors.RemoteEntryNotFoundError:
            pass
        except errors.LocalEntryNotFoundError as error:
            if http_status(error) != 404 or not _confirms_absence(repository, commit, name):
                raise
    with suppress(OSError):  # The cache may be read-only.
        absence.parent.mkdir(parents=True, exist_ok=True)
        absence.touch()
    return None


def http_status(error: BaseException) -> int | None:
    """The HTTP status of the response behind an error, if there was a response."""
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)


def _is_not_in_cached_listing(repository: str, commit: str, name: str) -> bool:
    """`hf download` leaves a list of all the commit's files."""
    try:
        listing = hub.get_cached_repo_tree(repository, revision=commit)
    except errors.CachedRepoTreeNotFoundError:
        return False
    return all(file.path != name for file in listing)


def _confirms_absence(repository: str, commit: str, name: str) -> bool:
    """A proxy's bare 404 may also mean that it lacks the commit, or could not fetch the file."""
    try:
        listing = hub.HfApi().model_info(repository, revision=commit).siblings
    except errors.HfHubHTTPError as error:
        if error.response.status_code >= 429:
            raise
        listing = None
    if listing:
        return all(file.rfilename != name for file in listing)
    # A proxy that serves no listings must at least have this commit's config, or this raises.
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json", revision=commit))
    return True


def _quiet() -> AbstractContextManager[None]:
    """Silence the Hub client, which warns at each retry and about access tokens."""
    return quiet_below(logging.CRITICAL, "huggingface_hub")
