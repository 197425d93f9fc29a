clkiln_part(engine USES clkiln_client)
