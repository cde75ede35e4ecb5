"""The one table of facts about chains: their names, coins, addresses and public explorers."""

import re
from typing import NamedTuple

_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_BARE_HASH = "[0-9a-f]{64}"


class Spelling(NamedTuple):
    """How a family of chains writes accounts and transactions, once a workspace has normalised them."""

    account: str  # a regular expression, without anchors
    transaction: str
    account_in_words: str


EVM = Spelling("0x[0-9a-f]{40}", f"0x{_BARE_HASH}", "0x and 40 hex digits")
ANTELOPE = Spelling("[a-z1-5.]{0,11}[a-z1-5]", _BARE_HASH, "1-12 characters of a-z, 1-5 and dots")
TRON = Spelling(f"T{_BASE58}{{33}}", _BARE_HASH, "T and 33 more letters and digits")
SOLANA = Spelling(f"{_BASE58}{{32,44}}", f"{_BASE58}{{86,88}}", "32-44 letters and digits")
BITCOIN = Spelling(
    f"(?:[13]{_BASE58}{{25,34}}|bc1[02-9ac-hj-np-z]{{11,87}})",
    _BARE_HASH,
    "1, 3 or bc1, then letters and digits",
)


class Chain(NamedTuple):
    title: str
    spelling: Spelling
    coin: str
    decimals: int  # of the coin
    account_page: str  # on a public explorer, with {} for the account
    id: int | None = None  # the EVM chain id
    coin_contract: str | None = None  # where the coin is itself a token, and is stored as one
    coin_as_token: str | None = None  # a contract under which explorers list the coin's movements again
    wrapped_coin: str | None = None  # the contract that gives one token for one coin, and back
    other_names: tuple[str, ...] = ()

    def holds(self, account: str) -> bool:
        """Whether an account, as a workspace spells it, could exist here."""
        return re.fullmatch(self.spelling.account, account) is not None


def _evm(
    title: str,
    chain_id: int,
    coin: str,
    site: str,
    wrapped_coin: str | None,
    *other_names: str,
    coin_as_token: str | None = None,
) -> Chain:
    page, names = f"https://{site}/address/{{}}", (*other_names, str(chain_id))
    return Chain(title, EVM, coin, 18, page, chain_id, None, coin_as_token, wrapped_coin, names)


_OP_STACK_WETH = "0x4200000000000000000000000000000000000006"

# A coin that several chains use belongs to the first of them unless a file or option says otherwise.
# fmt: off
CHAINS = {
    "wax": Chain("WAX", ANTELOPE, "WAX", 8, "https://waxblock.io/account/{}", coin_contract="eosio.token"),
    "ethereum": _evm(
        "Ethereum", 1, "ETH", "etherscan.io", "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2",
        "eth", "mainnet", "eth_mainnet", "ethereum_mainnet",
    ),
    "bsc": _evm(
        "BNB Smart Chain", 56, "BNB", "bscscan.com", "0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c",
        "bnb", "bnb_chain", "binance_smart_chain",
    ),
    "polygon": _evm(
        "Polygon", 137, "POL", "polygonscan.com", "0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270",
        "matic", "polygon_pos", coin_as_token="0x0000000000000000000000000000000000001010",
    ),
    "arbitrum": _evm(
        "Arbitrum", 42161, "ETH", "arbiscan.io", "0x82af49447d8a07e3bd95bd0d56f35241523fbab1",
        "arb", "arbitrum_one",
    ),
    "optimism": _evm(
        "Optimism", 10, "ETH", "optimistic.etherscan.io", _OP_STACK_WETH,
        "op", "op_mainnet", coin_as_token="0xdeaddeaddeaddeaddeaddeaddeaddeaddead0000",
    ),
    "base": _evm("Base", 8453, "ETH", "basescan.org", _OP_STACK_WETH),
    "avalanche": _evm(
        "Avalanche", 43114, "AVAX", "snowtrace.io", "0xb31f66aa3c1e785363f0875a1b74e27b85fd66c7",
        "avax", "avalanche_c",
    ),
    "gnosis": _evm(
        "Gnosis", 100, "XDAI", "gnosisscan.io", "0xe91d153e0b41518a2ce8dd3d7944fa863463a97d", "xdai",
    ),
    "linea": _evm("Linea", 59144, "ETH", "lineascan.build", "0xe5d7c2a44ffddf6b295a15c148167daaaf5cf34f"),
    "scroll": _evm("Scroll", 534352, "ETH", "scrollscan.com", "0x5300000000000000000000000000000000000004"),
    "celo": _evm(
        "Celo", 42220, "CELO", "celoscan.io", None,
        coin_as_token="0x471ece3750da237f93b8e339c536989b8978a438",
    ),
    "fantom": _evm(
        "Fantom", 250, "FTM", "explorer.fantom.network", "0x21be370d5312f44cb42ce377bc9b8a0cef1a4c83", "ftm",
    ),
    "zksync": _evm(
        "ZKsync Era", 324, "ETH", "explorer.zksync.io", "0x5aea5775959fbc2557cc8789bc1bf90a239d9a91",
        coin_as_token="0x000000000000000000000000000000000000800a",
    ),
    "tron": Chain(
        "TRON", TRON, "TRX", 6, "https://tronscan.org/#/address/{}",
        wrapped_coin="TNUC9Qb1rRpS5CbWLmNMxXBjyFoydXjWFR", other_names=("trx",),
    ),
    "bitcoin": Chain(
        "Bitcoin", BITCOIN, "BTC", 8, "https://mempool.space/address/{}",
        other_names=("btc", "xbt"),
    ),
    "solana": Chain(
        "Solana", SOLANA, "SOL", 9, "https://solscan.io/account/{}",
        wrapped_coin="So11111111111111111111111111111111111111112", other_names=("sol",),
    ),
}
# fmt: on
FORMER_COINS = {"MATIC": "POL", "WAXP": "WAX"}


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


_NAMES = {
    _plain(other): name for name, chain in CHAINS.items() for other in (chain.title, *chain.other_names)
}


def chain_name(text: str) -> str:
    """The key in `CHAINS` for any of a chain's names, or the text in lower case if it names none."""
    return _NAMES.get(_plain(text), text.strip().lower())


def chain_of_coin(symbol: str) -> str | None:
    """The chain that a coin belongs to when nothing else is said."""
    coin = FORMER_COINS.get(symbol.upper(), symbol.upper())
    return next((name for name, chain in CHAINS.items() if chain.coin == coin), None)


def chains_of_account(account: str) -> list[str]:
    """The chains on which an account, as a workspace spells it, could exist."""
    names = [name for name, chain in CHAINS.items() if chain.holds(account)]
    # Solana's addresses have no prefix, so TRON's and Bitcoin's fit its form too.
    return [name for name in names if name != "solana"] or names


def chains_of_transaction(tx_hash: str) -> list[str]:
    return [name for name, chain in CHAINS.items() if re.fullmatch(chain.spelling.transaction, tx_hash)]
