clkiln_part(store ALSO ../key explain USES clkiln_settings)
