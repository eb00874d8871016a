# An overlay that puts this checkout in the place of vcpkg's own enet.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" DISABLE_PARALLEL_CONFIGURE)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/enet)
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/unofficial-enet-config.cmake" DESTINATION "${CURRENT_PACKAGES_DIR}/share/unofficial-enet")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
