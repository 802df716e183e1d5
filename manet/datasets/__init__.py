"""Tables in, batches out. The readers import no torch, so that scoring starts quickly."""
