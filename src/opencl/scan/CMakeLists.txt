clkiln_part(scan USES clkiln_cl clkiln_store)
