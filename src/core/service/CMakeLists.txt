clkiln_part(service USES clkiln_remote)
