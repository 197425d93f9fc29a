clkiln_part(engine USES clkiln_store)
