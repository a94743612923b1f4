import pytest

from shortlist.competition.load import load_competition


@pytest.fixture
def load(tmp_path_factory):
    """Load a folder made of `{name: text or bytes}`. A file whose content is None is left out."""

    def write_and_load(files, **options):
        folder = tmp_path_factory.mktemp("data")
        for name, content in files.items():
            if content is not None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
        return load_competition(folder, **options)

    return write_and_load
