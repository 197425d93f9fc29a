clkiln_part(opencl_worker ALSO ../drivers/pocl/worker ../drivers/nvidia/worker
            USES clkiln_opencl_build clkiln_service)
