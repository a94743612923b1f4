"""A competition's files from Kaggle, as one zip."""

import logging
from functools import partial
from pathlib import Path

from shortlist.submissions.kaggle.client import Client, with_retries

logger = logging.getLogger("shortlist")


def download_archive(slug: str, folder: Path) -> Path:
    """`folder` is empty. The client itself resumes a broken download, up to five times."""
    client, received = Client(slug, by="fetch"), 0

    def advancing() -> bool:
        nonlocal received
        before, received = received, sum(file.stat().st_size for file in _files(folder))
        logger.info("%s MB so far", f"{received / 1e6:,.0f}")
        return received != before

    logger.info("downloading the files of %s", slug)
    download = partial(client.api.competition_download_files, slug, str(folder), force=True)
    with_retries(lambda: client.call("downloading the files", download, advancing=advancing))
    # The client names the file after the address that it was sent on to.
    (archive,) = _files(folder)
    return archive


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]
