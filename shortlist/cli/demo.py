"""`demo`: the whole pipeline on synthetic data, with nothing to download."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from shortlist.cli.arguments import DEFAULT_OUT, Json, Out
from shortlist.cli.track import track

logger = logging.getLogger("shortlist")


def demo(out: Out = DEFAULT_OUT, as_json: Json = False) -> None:
    """Make a small synthetic competition in Hahow's layout, and run all of it."""
    from shortlist.competition.reading.folder import DEMO_FOLDER
    from shortlist.competition.simulated.hahow import write_competition_file, write_demo

    data = out / DEMO_FOLDER
    if data.exists():
        logger.info("using the competition already in %s", data)
    else:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".") as draft:
            write_demo(Path(draft, "data"))
            write_competition_file(Path(draft, "data"))
            Path(draft, "data").rename(data)
        logger.info("wrote a synthetic competition to %s", data)
    track(["all"], data, out=out, note="demo on synthetic data", as_json=as_json)
