"""The one vocabulary of labels and tags: what a word such as "rug pull", or a name, says about an account.

A meaning is FRAUD, NORMAL, VICTIM, SUSPECT, PERSON or one of SERVICE_KINDS. What is not known means None,
which is neither fraud nor a service.
"""

import re
from functools import lru_cache, partial

FRAUD = "fraud"
NORMAL = "normal"
VICTIM = "victim"
SUSPECT = "suspect"  # a suspicion is kept and shown, but no model learns from it
PERSON = "person"  # somebody's own account

# Patterns stand between spaces. They meet text in lower case, with one "_" between its words.
_EXCHANGES = (
    "binance(_us)? bitfinex bitflyer bitget bithumb bitkub bitmart bitmex bitso bitstamp bittrex bitvavo "
    "bybit changelly changenow coinbase coincheck coinex coinone crypto_com cryptopia deribit fixedfloat "
    "ftx gate_io gemini hitbtc htx huobi kraken kucoin lbank liqui luno mexc okcoin oke?x paribu poloniex "
    "remitano shapeshift sideshift simpleswap upbit wazirx whitebit yobit"
)
# The first that fits holds, so that a "decentralised exchange" is no exchange that could freeze funds.
_SERVICES = {
    "token": "token_contracts? (?<=_)token$",
    "mixer": "mixers? mixing tumblers? coinjoin tornado_?cash",
    "bridge": "bridges?",
    "defi": "defi dex amm decentrali[sz]ed_exchanges? liquidity_pool lending staking "
    "uniswap sushiswap pancakeswap 1inch aave",
    "market": "market(place)?s? opensea",
    "gambling": "gambling casinos? betting",
    "miner": "miners? mining",
    "exchange": f"exchanges? cex vasp otc {_EXCHANGES}",
    "service": "(payment|wallet|merchant)_(processor|provider|service|gateway)s? custod(y|ian|ial) "
    "hosted_wallet",
}
# Too common in names to say anything there, so they count only as the whole of a label.
_YES = "1(_0+)?(e_0+)? true yes y bad confirmed wahr vrai verdadero"
_NO = "0(_0+)?(e_0+)? false no n good ok(ay)? falsch faux falso"
_WHOLE_LABELS = {
    FRAUD: _YES,
    NORMAL: f"{_NO} safe normal licit legit(imate)? benign clean cleared genuine honest innocent trusted "
    "(white|allow)_?list(ed)? false_positive low_risk",
    PERSON: "wallet eoa",
    "token": "tokens? (nft_)?collection stablecoin",
    "service": "services? gam(es?|ing)",
}
SERVICE_KINDS = tuple(_SERVICES)

_SANCTIONS = "sanction(s|ed)? ofac"
_ABUSE = (
    "fraud(s|ulent|sters?)? scam(s|mers?|ming)? phish(ing|ers?)? illicit malicious malware ransom(ware)? "
    "s?extortion blackmail ponzi pyramid_scheme theft thie(f|ves) stolen heist launder(ing|ers?) mules? "
    "drainers? rug_?pull(s|ed|er)? pig_?butchering poison(ing|er) impersonat(or|ion) honeypot "
    "dark_?(net|web) terroris[mt] black_?list(ed)? (block|deny)_?list(ed)? "
    f"exploit(s|ers?)? attackers? {_SANCTIONS} "
    # "Hacker Noon" is an honest name; "Upbit Hacker 3" is not.
    r"^fake (?<=_)hack(s|ers?)? hack(s|ers?)?(?=$|_(\d+|funds|wallet|address))"
)
_VICTIM = "victims? complainant scammed phished hacked drained compromised"
_SUSPICION = "suspicious fake suspects? (high|medium)_risk risky watch_?list spam(mer)? under_investigation"
_DOUBT = "suspected possibl[ey] potential(ly)? probabl[ey] likely alleged(ly)? maybe unconfirmed unverified"
_DENIAL = "not? non never"
_DEFENCE = (
    "anti shield sniffer hunters? alerts? detect(or|ion) prevention protection recovery refunds? "
    "white_?hats? oracle de_?listed removed"
)
_PERSON = "users? individual person(al)? customer client private_wallet"
# Anybody can register such a name for any account.
_SELF_CHOSEN = re.compile(r"\S+\.(eth|bnb|sol|crypto|arb|lens)\W*", re.IGNORECASE)


@lru_cache(maxsize=1 << 16)
def meaning(label: str | None) -> str | None:
    """What a label or a category says, as in "yes", "not a scam", "black_list" or "mixing_service"."""
    text = (label or "").strip()
    if re.match(r"-\d", text):
        return None
    words = _words(text)
    whole = next((said for said, known in _WHOLE_LABELS.items() if re.fullmatch(_either(known), words)), None)
    if whole in (FRAUD, NORMAL) and "?" in text:
        return SUSPECT if whole == FRAUD else None
    return whole or name_meaning(text)


@lru_cache(maxsize=1 << 16)
def name_meaning(name: str | None) -> str | None:
    """What a name says, as in "Fake_Phishing1234", "Upbit Hacker 3" or "Binance 14". Most say nothing."""
    if not name or _SELF_CHOSEN.fullmatch(name):
        return None
    words = _words(name)
    has = partial(_has, words)

    if has(_DENIAL):
        is_cleared = re.fullmatch(f"{_either(_DENIAL)}(_an?)?_{_either(f'{_ABUSE} {_SUSPICION}')}", words)
        return NORMAL if is_cleared else None
    if has(_VICTIM):
        return VICTIM
    if has(_ABUSE):
        return None if has(_DEFENCE) else SUSPECT if has(_DOUBT) or "?" in name else FRAUD
    if has(_SUSPICION):
        return SUSPECT
    if has(_PERSON):
        return PERSON
    if has(_DOUBT) or "?" in name:
        return None
    return next((kind for kind, known in _SERVICES.items() if has(known)), None)


def tag_meaning(name: str | None, category: str | None) -> str | None:
    """The category holds, then the name. Lists file "Upbit Hacker 3" under Upbit, so that is no service."""
    said, named = meaning(category), name_meaning(name)
    return named if said is None or (named == FRAUD and said in SERVICE_KINDS) else said


def is_yes_or_no(text: str) -> bool:
    """Such a word speaks of fraud only in a column that asks about fraud."""
    return re.fullmatch(_either(f"{_YES} {_NO}"), _words(text)) is not None


def says_sanctioned(text: str | None) -> bool:
    return meaning(text) == FRAUD and _has(_words(text or ""), _SANCTIONS)


def _has(words: str, known: str) -> bool:
    return re.search(f"(?:^|_){_either(known)}(?:_|$)", words) is not None


def _words(text: str) -> str:
    """Both Fake_Phishing12 and FakePhishing 12 become fake_phishing_12."""
    parted = re.sub(r"(?<=[^\W\d_])(?=\d)|(?<=[Ff]ake)(?=[A-Z])|(?<=^[Nn]o[nt])(?=[Ff]raud)", "_", text)
    return "_".join(re.findall(r"[^\W_]+", parted.casefold()))


def _either(known: str) -> str:
    return f"(?:{known.replace(' ', '|')})"
