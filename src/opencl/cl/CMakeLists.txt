clkiln_part(cl ALSO ../drivers USES clkiln_os clkiln_dep_opencl)
