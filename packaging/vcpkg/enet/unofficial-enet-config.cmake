# The names that vcpkg's own port gives, so that a game's CMakeLists.txt need not change.
include("${CMAKE_CURRENT_LIST_DIR}/../enet/enet-config.cmake")
if(NOT TARGET unofficial::enet::enet)
  add_library(unofficial::enet::enet INTERFACE IMPORTED)
  target_link_libraries(unofficial::enet::enet INTERFACE enet::enet)
endif()
