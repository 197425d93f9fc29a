clkiln_part(store ALSO ../key USES clkiln_settings)
