"""Graphs of transactions with given features, in the files of Elliptic and Elliptic++."""
