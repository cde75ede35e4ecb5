"""Tables of transfers. The first format that fits a header is taken.

Besides the stored fields, a format may name:

    raw_amount, decimals     an amount in the asset's smallest unit
    value                    an amount that may be either raw or in whole units
    amount_out               the amount, where `amount` is zero
    unit_price               USD for one whole unit
    created                  the receiver, where a transaction creates a contract
    time_of_day              the rest of `timestamp`
    gas_used, gas_price      the fee, in wei
    sender_bank, receiver_bank   part of the account's identity
    collection, template     what an NFT is one of
"""

from engine.ingest.formats.layout import Format, Skip

TRANSFER_FIELDS = (
    *("timestamp", "sender", "receiver", "amount", "asset", "asset_contract", "chain", "tx_hash", "nft_id"),
    *("memo", "value_usd", "raw_amount", "decimals", "time_of_day", "status", "block", "position", "fee"),
    *("method", "source_id"),
)
"""What `Options.columns` can map. The first four are required."""

_FAILED = "failed"
_STATUS = (
    Skip("status", r"^(0|0\.0|0x0|false|no)$|^(fail|err|revert|reject|cancel|drop|declin)", _FAILED),
    Skip("status", r"^(pending|unconfirmed|queued)", "pending"),
    Skip("error", r"^(1|1\.0|true)$", _FAILED),
    Skip("block", r"pending", "pending"),
)
# In these downloads an internal transfer's status is 0 when it succeeds.
_DOWNLOAD_STATUS = (
    Skip("status", r"pending", "pending"),
    Skip("status", r"^(err|fail|1)", _FAILED),
    Skip("block", r"pending", "pending"),
)
_IDLE_CALLS = Skip("call", "^(delegatecall|staticcall|callcode)$", "calls that move nothing")
# A transaction has one transfer of its own, so a second row of it is a repeat even within a file.
_ONE_A_TRANSACTION = {"source_id": "transaction"}
_ABOVE_255 = r"^(25[6-9]|2[6-9]\d|[3-9]\d\d|\d{4,})$"
_WEI = {"decimals": "18"}

_DOWNLOAD = {
    "tx_hash": "transactionhash txhash",
    "timestamp": "unixtimestamp datetimeutc datetime",
    "block": "blockno",
    "sender": "from",
    "receiver": "to txto",
    "status": "status",
    "method": "method",
}
_DOWNLOAD_COIN = _DOWNLOAD | {
    "amount": r"valuein(?P<asset>\w+)",
    "amount_out": r"valueout\w+",
    "unit_price": r"historicalprice\w+",
    "created": "contractaddress",
}
_DOWNLOAD_TOKEN = _DOWNLOAD | {"asset_contract": "contractaddress", "asset": "tokensymbol"}

_API = {
    "tx_hash": "hash transactionhash",
    "timestamp": "timestamp",
    "block": "blocknumber",
    "position": "transactionindex",
    "sender": "from",
    "receiver": "to",
    "raw_amount": "value",
    "error": "iserror",
}
_API_TOKEN = _API | {
    "raw_amount": "value tokenvalue",
    "asset_contract": "contractaddress",
    "asset": "tokensymbol",
    "decimals": "tokendecimal",
    "nft_id": "tokenid",
    "source_id": "logindex",
}

_BULK = {
    "timestamp": "blocktimestamp blocktime",
    "block": "blocknumber",
    "position": "transactionindex txindex index",
    "sender": "fromaddress from",
    "receiver": "toaddress to",
    "raw_amount": "value",
    "chain": "blockchain chain",
}

PLAIN = Format(
    "transfer table",
    "transfers",
    needs="timestamp sender receiver amount|value|raw_amount|nft_id",
    columns={
        "timestamp": "timestamp(utc)? unixtimestamp blocktimestamp blocktime evtblocktime datetime(utc)? "
        "date(utc)? time(utc)? (transaction|tx|block)(date|time) createdat ts",
        "time_of_day": "time(utc)?",
        "sender": "sender from (from|sender|source)(address|account|wallet|name|id) source src payer",
        "receiver": "receiver to recipient (to|receiver|recipient|destination|target)"
        "(address|account|wallet|name|id) destination target dst dest payee beneficiary",
        "amount": "amount tokenamount quantity qty (amount|value)(?P<asset>eth|wax|btc|bnb|trx|sol)",
        "raw_amount": "amountraw rawamount valueraw rawvalue",
        "value": "value tokenvalue",
        "decimals": "decimals tokendecimals?",
        "asset": "asset symbol tokensymbol assetsymbol currency token coin ticker",
        "asset_contract": "assetcontract tokenaddress tokencontract(address)? contractaddress contract",
        "chain": "chain blockchain network",
        "tx_hash": "txhash transactionhash evttxhash txnhash hash txid trxid transactionid",
        "nft_id": "nftid tokenid",
        "memo": "memo",
        "value_usd": "valueusd amountusd usdvalue usdamount usd",
        "block": "block blocknumber evtblocknumber blocknum blockno blockheight",
        "position": "position transactionindex txindex",
        "fee": "fee",
        "method": "method",
        "source_id": "sourceid logindex evtindex",
        "status": "status success receiptstatus txstatus",
        "error": "iserror failed",
        "collection": "collection(name)?",
        "template": "template(id)?",
    },
    skips=_STATUS,
)

TRANSFER_FORMATS = (
    Format(
        "Etherscan internal transactions",
        "transfers",
        needs="tx_hash timestamp sender receiver amount amount_out parent",
        columns=_DOWNLOAD_COIN | {"parent": "parenttxfrom"},
        skips=_DOWNLOAD_STATUS,
        has_thousands_commas=True,
    ),
    Format(
        "Etherscan transactions",
        "transfers",
        needs="tx_hash timestamp sender receiver amount amount_out",
        columns=_DOWNLOAD_COIN | {"fee": r"txnfee(?!usd)\w+"},
        constants=_ONE_A_TRANSACTION,
        skips=_DOWNLOAD_STATUS,
        has_thousands_commas=True,
    ),
    Format(
        "Etherscan API token transfers",
        "transfers",
        needs="tx_hash timestamp block sender receiver asset_contract decimals|nft_id raw_amount|nft_id",
        columns=_API_TOKEN,
        skips=(*_STATUS, Skip("decimals", _ABOVE_255, "of tokens with impossible decimals")),
    ),
    Format(
        "Etherscan API transactions",
        "transfers",
        needs="tx_hash timestamp sender receiver raw_amount error gas_price",
        columns=_API
        | {
            "created": "contractaddress",
            "status": "txreceiptstatus",
            "gas_used": "gasused",
            "gas_price": "gasprice",
            "method": "functionname",
        },
        constants=_WEI | _ONE_A_TRANSACTION,
        skips=_STATUS,
    ),
    Format(
        "Etherscan API internal transactions",
        "transfers",
        needs="tx_hash timestamp block sender receiver raw_amount error",
        columns=_API | {"created": "contractaddress", "source_id": "traceid", "call": "calltype type"},
        constants=_WEI,
        skips=(*_STATUS, _IDLE_CALLS),
    ),
    Format(
        "Etherscan NFT transfers",
        "transfers",
        needs="tx_hash timestamp sender receiver asset_contract nft_id token_name",
        columns=_DOWNLOAD_TOKEN
        | {"nft_id": "tokenid", "amount": "quantity tokenvalue value", "token_name": "tokenname"},
        has_thousands_commas=True,
    ),
    Format(
        "Etherscan token transfers",
        "transfers",
        needs="tx_hash timestamp sender receiver asset_contract amount token_name",
        columns=_DOWNLOAD_TOKEN
        | {"amount": "tokenvalue value", "value_usd": "usdvaluedayoftx", "token_name": "tokenname"},
        has_thousands_commas=True,
    ),
    Format(
        "Etherscan page download",
        "transfers",
        needs="tx_hash timestamp sender receiver amount sender_tag",
        columns=_DOWNLOAD
        | {
            "amount": "amount quantity",
            "value_usd": "valueusd",
            "fee": "txnfee",
            "asset": "token",
            "sender_tag": "fromnametag",
            "receiver_tag": "tonametag",
        },
        skips=_STATUS,
        has_thousands_commas=True,
    ),
    Format(
        "ethereum-etl, BigQuery or Dune token transfers",
        "transfers",
        needs="tx_hash timestamp|block sender receiver raw_amount asset_contract source_id",
        columns=_BULK
        | {
            "timestamp": "blocktimestamp blocktime evtblocktime",
            "block": "blocknumber evtblocknumber",
            "tx_hash": "transactionhash evttxhash",
            "asset_contract": "tokenaddress contractaddress",
            "source_id": "logindex evtindex",
            "nft_id": "tokenid",
            "asset": "symbol tokensymbol",
            "decimals": "decimals tokendecimals?",
        },
        uses_lookups=True,
    ),
    Format(
        "ethereum-etl, BigQuery or Dune traces",
        "transfers",
        needs="tx_hash timestamp|block sender receiver raw_amount trace call",
        columns=_BULK
        | {
            "tx_hash": "transactionhash txhash",
            "trace": "traceaddress",
            "call": "calltype",
            "status": "status success",
            "parent_status": "txsuccess",
        },
        constants=_WEI,
        skips=(
            *_STATUS,
            Skip("parent_status", "^false$", _FAILED),
            _IDLE_CALLS,
            Skip("sender", "^$", "block rewards"),
        ),
        uses_lookups=True,
    ),
    Format(
        "ethereum-etl, BigQuery or Dune transactions",
        "transfers",
        needs="tx_hash timestamp|block sender receiver raw_amount gas_price|nonce",
        columns=_BULK
        | {
            "tx_hash": "hash transactionhash",
            "created": "receiptcontractaddress",
            "status": "receiptstatus success",
            "gas_used": "receiptgasused gasused",
            "gas_price": "receipteffectivegasprice gasprice",
            "nonce": "nonce",
        },
        constants=_WEI | _ONE_A_TRANSACTION,
        skips=_STATUS,
        uses_lookups=True,
    ),
    Format(
        "IBM AMLworld",
        "transfers",
        needs="timestamp sender_bank sender receiver_bank receiver amount asset",
        columns={
            "timestamp": "timestamp",
            "sender_bank": "frombank",
            "sender": "account",
            "receiver_bank": "tobank",
            "receiver": "account1?",
            "amount": "amountpaid",
            "asset": "paymentcurrency",
            "method": "paymentformat",
        },
    ),
    PLAIN,
)
