"""From files to rows of cells, whatever the rows mean."""
