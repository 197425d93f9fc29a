clkiln_part(opencl_build ALSO ../drivers/pocl ../drivers/nvidia USES clkiln_scan clkiln_engine)
