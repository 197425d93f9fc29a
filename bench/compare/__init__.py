"""Times clkiln beside the other caches. scripts/bench runs it."""
