clkiln_find(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)

# With no helper there are no backends. Keys, bundles and a shared folder's upkeep remain.
if(WIN32)
  add_library(clkiln_remote STATIC transport/address.cpp bundle.cpp keys.cpp orders.cpp parcel.cpp prune.cpp
              recordings.cpp trust.cpp)
  target_link_libraries(clkiln_remote PUBLIC clkiln_client PRIVATE clkiln_dep_sodium)
  return()
endif()

# The command starts before every `clkiln run`, so it loads no more than it must: hiredis is linked
# in, and libcurl is opened when a remote first needs it.
clkiln_find(hiredis HEADER hiredis/hiredis.h ARCHIVE libhiredis.a PACKAGE libhiredis-dev)
clkiln_find(curl HEADER curl/curl.h PACKAGE libcurl4-openssl-dev OPENED)

clkiln_part(remote ALSO transport USES clkiln_client)
target_link_libraries(clkiln_remote PRIVATE clkiln_dep_hiredis clkiln_dep_curl clkiln_dep_sodium
                                            clkiln_dep_json)
