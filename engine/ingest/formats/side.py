"""Tables that are not transfers: labels, prices, offers, and what completes ethereum-etl's files."""

from engine.ingest.formats.layout import Format, Skip

_FRAUD = {"label": "1"}
_ACCOUNT = "account address wallet (account|wallet)(address|name|id) addr"
_LABEL_DETAILS = {
    "labelled_at": "labell?edat date dateadded reportedat lastmod",
    "origin": "source datasource",
}

BLACKLIST = Format(
    "list of fraud accounts",
    "labels",
    needs="account",
    columns={"account": _ACCOUNT} | _LABEL_DETAILS,
    constants=_FRAUD,
)
LABELS = Format(
    "label table",
    "labels",
    needs="account label|tag|category",
    columns={
        "account": _ACCOUNT,
        "label": "label (is)?fraud flag isscam (is)?phishing isillicit class verdict",
        "tag": "tag nametag name entity",
        "category": "category type",
        "abuse": "abuse",
    }
    | _LABEL_DETAILS,
)
TAGPACK = Format(
    "GraphSense TagPack",
    "labels",
    needs="account",
    columns={"account": "address", "tag": "label", "category": "category", "abuse": "abuse", "pack": "title"}
    | _LABEL_DETAILS,
)
LABEL_FORMATS = (
    Format(
        "Forta phishing scams",
        "labels",
        needs="account tag",
        columns={"account": "address", "tag": "etherscantag"},
        constants=_FRAUD,
    ),
    Format(
        "Forta malicious accounts",
        "labels",
        needs="account",
        columns={"account": "bannedaddress", "tag": "wallettag"} | _LABEL_DETAILS,
        constants=_FRAUD,
    ),
    Format(
        "Forta malicious contracts",
        "labels",
        needs="account creator",
        columns={"account": "contractaddress", "tag": "contracttag", "creator": "contractcreator"}
        | _LABEL_DETAILS,
        constants=_FRAUD,
    ),
    LABELS,
    Format(
        "MyEtherWallet darklist",
        "labels",
        needs="account comment labelled_at",
        columns={"account": "address", "comment": "comment", "labelled_at": "date"},
        constants=_FRAUD,
    ),
)

_NO_PRICE = (Skip("usd", r"^(null|nan|n/a|-|0|0\.0)?$", "without a price"),)
# A day's closing price is known only when the day ends.
_AT_CLOSE = {"known_after_days": "1"}
PRICE_FORMATS = (
    Format(
        "CoinGecko prices",
        "prices",
        needs="timestamp usd",
        columns={"timestamp": "snappedat", "usd": "price"},
        skips=_NO_PRICE,
    ),
    Format(
        "CoinMarketCap prices",
        "prices",
        needs="timestamp usd",
        columns={"timestamp": "timeclose", "usd": "close priceclose"},
        skips=_NO_PRICE,
    ),
    Format(
        "daily closing prices",
        "prices",
        needs="timestamp usd",
        columns={"timestamp": "eventdate date", "usd": "closepriceusd close"},
        constants=_AT_CLOSE,
        skips=_NO_PRICE,
    ),
    Format(
        "price table",
        "prices",
        needs="timestamp usd",
        columns={"timestamp": "timestamp datetime date time", "usd": "usd priceusd usdprice price"},
        skips=_NO_PRICE,
    ),
)

OFFERS = Format(
    "buy offers",
    "offers",
    needs="offer_id buyer seller amount",
    columns={
        name: name.replace("_", "")
        for name in (
            *("offer_id", "buyer", "seller", "nft_id", "asset", "asset_contract", "amount", "decimals"),
            *("state", "created_at", "updated_at", "memo"),
        )
    },
)

LOOKUP_FORMATS = (
    Format(
        "ethereum-etl blocks",
        "lookups",
        needs="block timestamp parent",
        columns={"block": "number", "timestamp": "timestamp", "parent": "parenthash"},
    ),
    Format(
        "ethereum-etl tokens",
        "lookups",
        needs="asset_contract asset decimals",
        columns={"asset_contract": "address", "asset": "symbol", "decimals": "decimals"},
    ),
    Format(
        "ethereum-etl receipts",
        "lookups",
        needs="tx_hash status total_gas",
        columns={
            "tx_hash": "transactionhash",
            "status": "status",
            "created": "contractaddress",
            "gas_used": "gasused",
            "total_gas": "cumulativegasused",
        },
    ),
)
