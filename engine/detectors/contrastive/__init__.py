"""The contrastive detector of the WAX paper: graph attention, an LSTM over time slices, triplet loss."""
