import pytest

from shortlist.competition.errors import InputError
from shortlist.settings import changes_from_defaults, read_settings, write_settings


def test_set_overrides_the_file_key_by_key(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('sources = ["als"]\n[als]\nfactors = 8\nalpha = 3\n')
    als = read_settings(file, ["als.factors=16"]).of("als")
    assert (als.factors, als.alpha) == (16, 3)


@pytest.mark.parametrize("text", ["als,item-knn", '["als", "item-knn"]', "[als, item-knn]"])
def test_a_list_of_names_needs_no_quotes(text):
    assert read_settings(None, [f"sources={text}"]).sources == ["als", "item-knn"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("als.factor=8", "als: unknown key 'factor'. Did you mean 'factors'"),
        ("rankr.trees=8", "Did you mean 'ranker'"),
        ("item_knn.shrink=1", "Did you mean 'item-knn'"),
        ("ranker.trees=many", "ranker.trees: Input should be a valid integer"),
        ("ranker.trees=0", "ranker.trees: Input should be greater than 0"),
        ("sources=als,eas", "Did you mean 'ease'"),
        ("sources=als,als", "twice"),
        ("features=timng", "Did you mean 'timing'"),
        ("blend.weights.rankr=1", "Did you mean 'ranker'"),
        ("blend.weights.keybert=1", "add 'keybert' to `sources`"),
        ("blend.weights.ranker=0", "every weight is 0"),
        ("blend.weights.ranker=-1", "greater than or equal to 0"),
        ("als.factors", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(InputError, match=message):
        read_settings(None, [override])


def test_a_file_that_is_not_toml_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("factors = = 1")
    with pytest.raises(InputError, match=r"bad\.toml.*line 1"):
        read_settings(tmp_path / "bad.toml", [])


def test_written_settings_hold_only_the_changes_and_read_back_the_same(tmp_path):
    changes = [
        "als.alpha=1e-7",
        "sources=als",
        "blend.weights.als=2",
        "word2vec.vectors=詞 向量.bin",
    ]
    settings, file = read_settings(None, changes), tmp_path / "out.toml"
    write_settings(changes_from_defaults(settings), file)
    assert len(file.read_text(encoding="utf-8").splitlines()) == len(changes)
    assert read_settings(file, []).as_dict() == settings.as_dict()
