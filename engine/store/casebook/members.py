"""Accounts that an analyst has taken out of a group."""

from collections.abc import Iterable

import pandas as pd

from engine.store.casebook.database import Database, distinct


class GroupMembers(Database):
    def remove_from_group(self, group: str, accounts: Iterable[str]) -> None:
        sql = "INSERT OR IGNORE INTO removed_members VALUES (:group, :account)"
        self._change_members(sql, "removed from group", group, accounts)

    def restore_to_group(self, group: str, accounts: Iterable[str]) -> None:
        sql = "DELETE FROM removed_members WHERE group_id = :group AND account = :account"
        self._change_members(sql, "restored to group", group, accounts)

    def removed_members(self) -> pd.DataFrame:
        """Columns: group, account."""
        return self._select('SELECT group_id AS "group", account FROM removed_members').astype("str")

    def _change_members(self, sql: str, action: str, group: str, accounts: Iterable[str]) -> None:
        with self._transaction() as change:
            changed = [a for a in distinct(accounts) if change.run(sql, group=group, account=a).rowcount]
            change.record(action, group, accounts=changed)
