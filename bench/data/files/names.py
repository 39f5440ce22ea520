"""The usual names of columns."""

import re
import unicodedata
from collections.abc import Sequence

from bench.data.files.options import Form

# Within a role, an earlier word wins: `user_id` before `session_id`.
_WORDS = {
    "user": "user uid usr customer cust client member reviewer visitor account profile person "
    "shopper buyer reader listener viewer player student subscriber household playlist session "
    "benutzer nutzer kunde utilisateur usuario cliente",
    "item": "item iid aid movie product prod asin parentasin sku stockcode article book isbn track "
    "song video film anime game app business venue poi place location recipe joke news post pin "
    "content course hotel restaurant beer offer album artist title "
    "artikel produkt produit producto articulo",
    "rating": "rating ratings rate overall stars star score bookrating userrating starrating "
    "reviewscore ratingvalue weight label value playcount plays count bewertung",
    "time": "timestamp unixreviewtime unixtime unixtimestamp ts datetime time eventtime epoch "
    "ratedat createdat created date reviewtime eventdate tstamp tdat zeit datum fecha",
    "basket": "basketid basket orderid invoiceid invoiceno invoice transactionid receiptid cartid "
    "orderno ordernumber invoicenumber",
    "category": "category categories genre genres class tag tags type kategorie",
}
_RANKS = {
    role: {word: rank for rank, word in enumerate(words.split())} for role, words in _WORDS.items()
}
_ID_ENDINGS = ("id", "ids", "idx", "index", "key", "no", "nr", "number", "code", "uuid", "s", "")
#: Added to the rank of a name such as `username`, and of one that only holds a usual word.
_NAMED, _LOOSE = 100, 1000


def plain(name: str) -> str:
    """A name without case, accents, punctuation, a unit, or RecBole's type."""
    return "".join(_words(name))


def _words(name: str) -> list[str]:
    name = re.sub(r":(token|float)(_seq)?$|\s*[(\[].*[)\]]$", "", name[:200].strip())
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name))
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", name).casefold())


def rank(name: str, role: str) -> int | None:
    """How well a name fits a role: lower is better, and None is not at all."""
    ranks, words = _RANKS[role], _words(name)
    whole = "".join(words)
    if role not in ("user", "item"):
        if whole in ranks or role == "basket":
            return ranks.get(whole)
        telling = {"rating", "stars", "timestamp", "time", "date", "category", "genre", "genres"}
        inner = [ranks[word] for word in words if word in ranks and word in telling]
        dated = role == "time" and words[1:] and words[-1] in ("at", "ts", "on")
        if dated or whole == role[0]:
            inner.append(len(ranks))
        elif role == "rating" and ({"id", "time", "date", "timestamp", "count"} & set(words)):
            return None
        return _LOOSE + min(inner) if inner else None
    stems = [whole.removesuffix(ending) for ending in _ID_ENDINGS] + [whole.removeprefix("id")]
    if known := [ranks[stem] for stem in stems if stem in ranks]:
        return min(known) + (_NAMED if whole == "title" else 0)
    for ending in ("name", "title", "list", "idlist", "seq", "idseq", "sequence", "history"):
        if whole.removesuffix(ending) in ranks:
            return _NAMED + ranks[whole.removesuffix(ending)]
    inner = [ranks[word] for word in words if word in ranks]
    if whole == role[0] or (inner and words[-1] in (*_ID_ENDINGS, "ref", "hash", *ranks)):
        return _LOOSE + min(inner, default=0)
    return None


def roles_named(cells: Sequence[str], form: Form) -> int:
    """How many roles a row names exactly, by a usual name or as the options say."""
    given = {plain(v) for role in _RANKS if isinstance(v := getattr(form, role, None), str)}
    given -= {"none", ""}
    names = [cell for cell in cells[:200] if not cell[-1:].isdigit() or plain(cell) in given]
    usual = {
        role
        for role in _RANKS
        for name in names
        if (fit := rank(name, role)) is not None and fit < _LOOSE
    }
    return max(len(usual), len(given & {plain(name) for name in names}))
