"""Who is on the other side of a transfer: services, victims and leads."""
