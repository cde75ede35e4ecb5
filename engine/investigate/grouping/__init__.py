"""Accounts that can be reviewed as one."""
