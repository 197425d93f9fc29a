# What the command needs on any system. The rest observes NVRTC, which takes glibc's linker.
clkiln_part(nvrtc USES clkiln_engine)
if(CLKILN_HAS_NVRTC)
  add_subdirectory(build)
  add_subdirectory(guest)
  add_subdirectory(worker)
endif()
