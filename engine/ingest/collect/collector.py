"""One connection to a chain's services, through which histories are fetched and then published."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from engine.chains.addresses import normalise_account
from engine.errors import LedgerhoundError
from engine.ingest.collect.feeds import Api, Behind, Feed, Gap, Page
from engine.ingest.collect.service import Refused, Unavailable, new_client
from engine.ingest.collect.sources import Source
from engine.ingest.collect.staging import INTERRUPTED, Staging
from engine.ingest.report import first_few
from engine.progress import Progress, silent
from engine.store import Workspace, WorkspaceLike
from engine.wording import counted

MOST_ROWS_OF_NAMED = 100_000
MOST_ROWS_OF_COUNTERPARTY = 10_000
LISTED_ACCOUNTS = 10
TURN_WAIT_SECONDS = 60


@dataclass
class Collected:
    accounts: list[str] = field(default_factory=list)  # whose histories were asked for
    added: int = 0  # transfers that the workspace did not have
    incomplete: dict[str, str] = field(default_factory=dict)  # why, for each account
    notes: list[str] = field(default_factory=list)
    silent: dict[str, str] = field(default_factory=dict)  # why, for each host that gives nothing new

    def lines(self) -> list[str]:
        """The outcome in words."""
        whole = len(self.accounts) - len(self.incomplete)
        lines = [
            f"{counted(self.added, 'new transfer')} from {counted(len(self.accounts), 'account')}; "
            f"complete histories: {whole:,}."
        ]
        by_reason: dict[str, list[str]] = {}
        for account, reason in self.incomplete.items():
            by_reason.setdefault(reason, []).append(account)
        for reason, accounts in by_reason.items():
            lines.append(f"Incomplete: {first_few(accounts, LISTED_ACCOUNTS)}. {reason}")
        return lines + list(dict.fromkeys([*self.notes, *self.silent.values()]))


@contextmanager
def collecting(
    workspace: WorkspaceLike, source: Source, rate: float | None = None, page_rows: int | None = None
) -> Iterator["Collector"]:
    """The workspace is made if need be. It has one collector at a time. `rate` is in requests a second."""
    if rate is not None and not rate > 0:
        raise LedgerhoundError("The rate must be above 0.")
    with Workspace.creating(workspace) as opened, new_client() as client:
        opened.ledger().require_amounts("Fetching")
        with opened.lock("collect", TURN_WAIT_SECONDS):
            api, feeds = source.connect(client, page_rows or MOST_ROWS_OF_COUNTERPARTY, rate)
            yield Collector(opened, source, api, feeds, Staging(opened, source.chain, source.url.host))


class _Capped(Gap):
    pass


@dataclass
class Collector:
    workspace: Workspace
    source: Source
    _api: Api
    _feeds: list[Feed]
    _staging: Staging
    result: Collected = field(default_factory=Collected)
    capped: set[str] = field(default_factory=set)
    has_given_up: bool = False  # on the main service
    _failure: LedgerhoundError | None = None
    _last_was_read: bool = False
    _lost_feeds: dict[Feed, LedgerhoundError] = field(default_factory=dict)

    def fetch(self, account: str, cap: int) -> None:
        """Stage what the workspace lacks of a history, up to about `cap` rows of each list."""
        was_read = self._fetch(account, cap)
        # One failure may be that account's; two running are the service's.
        self.has_given_up = not was_read and not self._last_was_read
        self._last_was_read = was_read

    def has_fetched(self, account: str) -> bool:
        """Whether the service has given all that it could of this history, now or in an earlier call."""
        return self._staging.note(account) not in (None, INTERRUPTED)

    def movements(self, tx_hash: str) -> list[tuple[str, str]]:
        """Who paid or called whom in a transaction. Nothing is stored."""
        with _well_formed("the transaction"):
            pairs = self._api.movements(tx_hash)
            return [(normalise_account(sender), normalise_account(receiver)) for sender, receiver in pairs]

    def publish(self, progress: Progress = silent) -> None:
        self.result.added += self._staging.publish(progress)
        notes = ((account, self._staging.note(account)) for account in self.result.accounts)
        self.result.incomplete = {account: note for account, note in notes if note}

    def raise_failure(self) -> None:
        """If a service failed, say so, and how much came before."""
        if self._failure:
            kept = f" Kept {counted(self.result.added, 'new transfer')}; run it again to go on."
            raise LedgerhoundError(f"{self._failure}{kept if self.result.added else ''}")

    def _fetch(self, account: str, cap: int) -> bool:
        """Read each feed of an account. False if the main service failed."""
        gaps: dict[str, list[str]] = {}
        self.capped.discard(account)
        for feed in self._feeds:
            try:
                if feed in self._lost_feeds:
                    raise self._lost_feeds[feed]
                self._read(feed, account, cap)
            except (Gap, Refused, Unavailable) as error:
                if feed.essential and not isinstance(error, Gap):
                    self._fail(error)
                    return False
                if isinstance(error, Unavailable):
                    self._lost_feeds[feed] = error
                    self._fail(error)
                elif isinstance(error, Behind):
                    host = self.source.url.host
                    self.result.silent[host] = f"{host} has stalled: {error}."
                gaps.setdefault(str(error).rstrip("."), []).append(feed.name)
        note = " ".join(f"Missing some {', '.join(names)}: {reason}." for reason, names in gaps.items())
        self._staging.finish(account, note)
        if account not in self.result.accounts:
            self.result.accounts.append(account)
        return True

    def _fail(self, error: LedgerhoundError) -> None:
        self._failure = error
        self.result.silent[self.source.url.host] = str(error)

    def _read(self, feed: Feed, account: str, cap: int) -> None:
        bookmark, taken = self._staging.bookmark(account, feed.name)
        try:
            with _well_formed(feed.name):
                for page in feed.pages(account, bookmark):
                    if page.rows and taken >= cap:
                        self.capped.add(account)
                        raise _Capped(f"it is a hub, capped at {cap:,} rows; --max-transfers raises the cap")
                    bookmark, taken = page.bookmark, taken + len(page.rows)
                    self._staging.keep(account, feed.name, page, taken)
                    self.result.notes += filter(None, [page.note])
        except Gap as gap:
            # What is read again because of a gap must not add up to a hub.
            if not isinstance(gap, _Capped):
                self._staging.keep(account, feed.name, Page(bookmark), 0)
            raise
        self._staging.keep(account, feed.name, Page(bookmark), 0)


@contextmanager
def _well_formed(what: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise Refused(f"The service sent {what} with a missing or odd field: {error}.") from error
