clkiln_part(cl USES clkiln_base clkiln_dep_opencl)
