clkiln_part(nvrtc_build ALSO "${PROJECT_SOURCE_DIR}/src/os/linux/hooks" USES clkiln_nvrtc)
