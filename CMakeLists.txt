# Gives the target `enet`, as libenet's own CMakeLists.txt does: static, or shared with BUILD_SHARED_LIBS.
#
# Cargo builds an archive, and an ordinary CMake library is made from it. An imported target would be shorter, but
# games set options on `enet` and install it, which CMake allows only on a target of its own.
cmake_minimum_required(VERSION 3.18)
project(enet VERSION 1.3.18 LANGUAGES C)

include(GNUInstallDirs)
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(ENET_INSTALL "Install the library, its headers and its CMake package" ${top_level})
set(ENET_CARGO_TARGET "" CACHE STRING "Rust's name for the target; empty to follow the C compiler")
find_program(ENET_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

include(packaging/cmake/rust-target.cmake)
enet_choose_rust_target(rust_target pointer_bits)

set(target_dir "${PROJECT_BINARY_DIR}/cargo")
if(rust_target MATCHES "msvc$")
  set(archive "${target_dir}/${rust_target}/release/enet.lib")
else()
  set(archive "${target_dir}/${rust_target}/release/libenet.a")
endif()
add_custom_target(enet_cargo
  COMMAND "${ENET_CARGO}" rustc --locked --release --lib --crate-type staticlib
    --target "${rust_target}" --target-dir "${target_dir}"
  BYPRODUCTS "${archive}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

# The one C source is written afresh after each new archive, so that every generator links again.
set(source "${PROJECT_BINARY_DIR}/enet.c")
configure_file(packaging/cmake/enet.c.in enet.c.configured @ONLY)
add_custom_command(OUTPUT "${source}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${source}.configured" "${source}"
  DEPENDS "${archive}" "${source}.configured"
  VERBATIM)

add_library(enet "${source}")
add_dependencies(enet enet_cargo)
target_include_directories(enet PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

if(WIN32)
  set(system_libraries ws2_32 winmm ntdll userenv dbghelp)
elseif(APPLE)
  set(system_libraries "")
else()
  find_package(Threads REQUIRED)
  set(system_libraries ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
endif()

# Libraries are set as properties: target_link_libraries would bind the game to one of its two signatures.
if(BUILD_SHARED_LIBS)
  set_property(TARGET enet APPEND PROPERTY LINK_LIBRARIES "${archive}" ${system_libraries})
  include(packaging/cmake/shared.cmake)
else()
  set_property(TARGET enet APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${system_libraries})
  if(WIN32 OR APPLE)
    set(copy "${CMAKE_COMMAND}" -E copy)
  else()
    # Lets it link beside another Rust static library.
    set(copy "${CMAKE_OBJCOPY}" "@${PROJECT_SOURCE_DIR}/packaging/static.flags")
  endif()
  add_custom_command(TARGET enet POST_BUILD COMMAND ${copy} "${archive}" "$<TARGET_FILE:enet>" VERBATIM)
endif()

# Many games define this alias themselves, and a second definition is an error, so ours comes after theirs.
function(enet_add_alias)
  if(NOT TARGET enet::enet)
    add_library(enet::enet ALIAS enet)
  endif()
endfunction()
if(CMAKE_VERSION VERSION_LESS 3.19)
  enet_add_alias()
else()
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL enet_add_alias)
endif()

if(ENET_INSTALL)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(enet-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS enet EXPORT enet INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY include/enet TYPE INCLUDE)
  install(EXPORT enet NAMESPACE enet:: FILE enet-config.cmake DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/enet")
  install(FILES "${PROJECT_BINARY_DIR}/enet-config-version.cmake" DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/enet")
endif()
