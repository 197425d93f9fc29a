# What the command needs as well. The rest goes into applications, which takes glibc's linker.
clkiln_part(nvrtc USES clkiln_engine)
if(CLKILN_HAS_NVRTC)
  add_subdirectory(guest)
endif()
