# Gives enet::enet, the shared library, and enet::enet_static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET enet::enet)
  # The install may have been staged or moved, so paths are taken from where this file is now.
  file(RELATIVE_PATH _enet_includedir "${_enet_libdir}" "${_enet_includedir}")
  get_filename_component(_enet_libdir "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
  get_filename_component(_enet_includedir "${_enet_libdir}/${_enet_includedir}" ABSOLUTE)

  add_library(enet::enet SHARED IMPORTED)
  set_target_properties(enet::enet PROPERTIES
    IMPORTED_LOCATION "${_enet_libdir}/libenet.so.7"
    IMPORTED_SONAME libenet.so.7
    INTERFACE_INCLUDE_DIRECTORIES "${_enet_includedir}")

  add_library(enet::enet_static STATIC IMPORTED)
  set_target_properties(enet::enet_static PROPERTIES
    IMPORTED_LOCATION "${_enet_libdir}/libenet.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_enet_includedir}"
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};m")
endif()

unset(_enet_libdir)
unset(_enet_includedir)
