"""How a file's assets are spelt. That depends only on the file and its options, never on other files."""

import re

import pyarrow as pa

from engine.chains.addresses import normalise_account
from engine.chains.networks import CHAINS, FORMER_COINS, chain_name, chain_of_coin
from engine.chains.tokens import known_token, tokens_at
from engine.ingest.names import EVM_ADDRESS
from engine.store import ASSET_COLUMNS, Asset, asset_keys, numbered_keys


class AssetBook:
    """Gives coins and known tokens their whole spelling. `chain` is for rows that name none."""

    def __init__(self, chain: str | None = None) -> None:
        self._chain = chain

    def resolve(self, chain: str | None, contract: str | None, symbol: str | None) -> Asset:
        chain = self._chain_of(chain)
        contract = normalise_account(contract) if contract else None
        if contract is None and symbol and re.match(EVM_ADDRESS, symbol.lower()):
            contract, symbol = symbol.lower(), None
        # A WAX contract can issue many tokens.
        if (token := known_token(chain, contract)) and (token.chain != "wax" or symbol == token.symbol):
            is_sure = chain or token.chain == "ethereum" or len(tokens_at(contract)) == 1
            return Asset(token.chain if is_sure else None, contract, token.symbol if is_sure else symbol)
        coin = FORMER_COINS.get((symbol or "").upper(), (symbol or "").upper())
        home = chain or chain_of_coin(coin)
        if home in CHAINS and CHAINS[home].coin == coin and contract in (None, CHAINS[home].coin_contract):
            return Asset(home, CHAINS[home].coin_contract, coin)
        return Asset(chain, contract, symbol)

    def resolve_columns(self, chain: pa.Array, contract: pa.Array, symbol: pa.Array) -> dict[str, pa.Array]:
        """`resolve` for every row, at the cost of one call an asset. The columns are dictionary-encoded."""
        codes, firsts = numbered_keys(asset_keys(chain, contract, symbol))
        given = zip(*(column.take(firsts).to_pylist() for column in (chain, contract, symbol)), strict=True)
        assets = [self.resolve(*parts) for parts in given]
        return {
            name: pa.array([asset[part] for asset in assets], pa.string()).dictionary_encode().take(codes)
            for part, name in enumerate(ASSET_COLUMNS)
        }

    def coin(self, chain: str | None) -> str:
        """The coin of a file that moves its chain's own coin without naming it."""
        name = self._chain_of(chain) or "ethereum"
        return CHAINS[name].coin if name in CHAINS else name

    def _chain_of(self, said: str | None) -> str | None:
        name = said or self._chain
        return chain_name(name) if name else None
