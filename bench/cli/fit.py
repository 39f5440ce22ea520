"""`fit`: train a recommender on a log, so that later deletions can be checked."""

import warnings

from bench.cli import console
from bench.cli.keys import key_parser, plain_warnings, plugins_and_device
from bench.cli.overrides import parse_keys
from bench.core.errors import unknown
from bench.data.dataset import CHECK
from bench.plugins.naming import registry_of
from bench.runs.config import FIT_DEFAULTS, Choices
from bench.serving.fitting import fit
from bench.serving.model_file import ModelFile
from bench.serving.saved import require_savable

_KEYS = f"""keys:
  method={FIT_DEFAULTS["method"]:<9} the method that will serve deletions
  model={Choices.model:<10} the recommender
  draws={FIT_DEFAULTS["draws"]:<10} `ids` lets a refit keep the random draws
  seed={Choices.seed}  device={Choices.device}  plugins=[FILE,...]
  NAME.key=value   an option of the method, the model or the file, such as sisa.shards=8,
                   bpr.dim=32 or file.user=customer; `python -m bench list NAME` lists them"""


def main(argv: list[str]) -> int:
    parser = key_parser(
        "fit",
        "Train a recommender on a log, less what MODEL's ledger has deleted, and save it.",
        _KEYS,
    )
    parser.add_argument("log", metavar="LOG", help="a file of interactions, or a data set's name")
    parser.add_argument("model", metavar="MODEL", help="the file to write")
    parser.add_argument("--ledger", metavar="FILE", help="also leave out what this one has deleted")
    parser.add_argument("keys", nargs="*", metavar="key=value")
    arguments = parser.parse_intermixed_args(argv)
    keys = FIT_DEFAULTS | parse_keys(arguments.keys)
    if "data" in keys:
        raise unknown("option", "data", ["data_dir"])
    shared, file = plugins_and_device(keys), ModelFile(arguments.model)
    require_savable(registry_of(shared["plugins"]).load("method", str(keys["method"])))
    file.require_replaceable()
    ledgers = [given for given in (arguments.ledger, keys.pop("ledger", None)) if given]
    with plain_warnings(), file.held():
        warnings.filterwarnings("ignore", CHECK)  # They are among the notes below.
        file.require_whole_ledger()
        ledgers += [file.ledger.path] * file.ledger.path.exists()
        recommender = fit(arguments.log, ledger=ledgers, **shared, **keys)
        for note in recommender.log.notes:
            console.say(note)
        file.write(recommender.contents, recommender.history)
    method = recommender.method
    console.say(
        f"Saved {method.title()} ({method.exactness}) on {method.model.title()} to "
        f"{arguments.model}, with the digest {recommender.digest}."
    )
    return 0
