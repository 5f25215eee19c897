"""One worker: leases in, outcomes out."""
