clkiln_part(store USES clkiln_key)
