import json

import pytest

from bench.cli.inspect import main
from bench.core.errors import InputError


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("who;what;rating\n007;[b]x;1\n007;[b]x;3\n007;y;0\nNA;y;-1\n")
    return [str(path), "file.user=who", "file.item=1"]


def test_json(log, capsys):
    assert main([log[0], "--json", *log[1:], "file.separator=';'", "file.header=true"]) == 0
    facts = json.loads(capsys.readouterr().out)
    counts = ("users", "items", "interactions", "rows", "merged", "density")
    assert [facts[name] for name in counts] == [2, 2, 3, 4, 1, 0.75]
    assert facts["per_user"] == {"min": 1, "median": 1.5, "mean": 1.5, "max": 2}
    assert (facts["ratings"]["zeros"], facts["ratings"]["negatives"]) == (1, 1)
    assert facts["first_rows"][0] == {"user": "007", "item": "[b]x", "rating": 2}


def test_text(log, capsys):
    main(log)
    assert "1 zero and 1 negative" in capsys.readouterr().out
    main([*log, "file.min_rating=0.5"])
    printed = capsys.readouterr().out
    for words in (
        "separator semicolon",
        "user = column 'who'",
        "1 merged, 2 dropped",
        "007   [b]x",
    ):
        assert words in printed


@pytest.mark.parametrize(("word", "hint"), [("file.usr=a", "file.user"), ("core", "such as")])
def test_bad_options(log, word, hint):
    with pytest.raises(InputError, match=hint):
        main([*log, word])
