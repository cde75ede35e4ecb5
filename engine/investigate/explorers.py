"""Links to public block explorers. Only an analyst's click ever opens one."""

import re
from urllib.parse import quote

from engine.store import Workspace, WorkspaceLike

_EVM_SITES = {
    "ethereum": "etherscan.io",
    "bsc": "bscscan.com",
    "polygon": "polygonscan.com",
    "arbitrum": "arbiscan.io",
    "optimism": "optimistic.etherscan.io",
    "base": "basescan.org",
    "avalanche": "snowtrace.io",
    "gnosis": "gnosisscan.io",
}
_EXPLORERS = {
    **{chain: (r"0x[0-9a-f]{40}", f"https://{site}/address/") for chain, site in _EVM_SITES.items()},
    "wax": (r"[a-z1-5.]{1,13}", "https://waxblock.io/account/"),
    "bitcoin": (r"[0-9A-Za-z]{26,62}", "https://mempool.space/address/"),
    "tron": (r"T[0-9A-Za-z]{33}", "https://tronscan.org/#/address/"),
}
_CHAIN_OF_COIN = {"ETH": "ethereum", "BNB": "bsc", "WAX": "wax", "BTC": "bitcoin", "TRX": "tron"}


def explorer_links(workspace: WorkspaceLike, account: str) -> dict[str, str]:
    """The account's page on each of the workspace's chains where it could exist, by chain.

    Where no file named a chain, the main coin does.
    A simulated account gets none: a real one may be so named.
    """
    ledger = Workspace.open(workspace).ledger()
    if ledger.manifest.simulated:
        return {}
    assets = ledger.assets
    chains = {*assets.chain.dropna()} or {*map(_CHAIN_OF_COIN.get, assets.symbol[assets.is_main])}
    return {
        chain: prefix + quote(account, safe="")
        for chain, (form, prefix) in _EXPLORERS.items()
        if chain in chains and re.fullmatch(form, account)
    }
