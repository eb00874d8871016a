# For FetchContent and add_subdirectory. Cargo does the building.
#
# Gives enet::enet, and `enet` as libenet's own CMakeLists.txt does: static, or shared with BUILD_SHARED_LIBS.
cmake_minimum_required(VERSION 3.18)
project(enet VERSION 1.3.18 LANGUAGES C)

find_program(ENET_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(ENET_CARGO_TARGET "" CACHE STRING "Rust's name for the target, such as x86_64-pc-windows-gnu; empty for this machine")
if(CMAKE_CROSSCOMPILING AND NOT ENET_CARGO_TARGET)
  message(FATAL_ERROR "To cross-compile libenet-rs, set ENET_CARGO_TARGET to Rust's name for the target.")
endif()

set(target_dir "${CMAKE_CURRENT_BINARY_DIR}/cargo")
set(build "${ENET_CARGO}" rustc --release --lib --target-dir "${target_dir}")
set(built "${target_dir}/release")
if(ENET_CARGO_TARGET)
  list(APPEND build --target "${ENET_CARGO_TARGET}")
  set(built "${target_dir}/${ENET_CARGO_TARGET}/release")
endif()

if(BUILD_SHARED_LIBS)
  add_library(enet SHARED IMPORTED GLOBAL)
  list(APPEND build --crate-type cdylib)
  if(WIN32)
    set(library "${built}/enet.dll")
    set(import_library "${built}/${CMAKE_IMPORT_LIBRARY_PREFIX}enet.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set_target_properties(enet PROPERTIES IMPORTED_IMPLIB "${import_library}")
    target_compile_definitions(enet INTERFACE ENET_DLL)
    target_link_libraries(enet INTERFACE ws2_32)
  elseif(APPLE)
    set(library "${built}/libenet.dylib")
  else()
    set(library "${built}/libenet.so.7")
    set_target_properties(enet PROPERTIES IMPORTED_SONAME libenet.so.7)
    set(finish COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/libenet.so" "${library}")
  endif()
else()
  add_library(enet STATIC IMPORTED GLOBAL)
  list(APPEND build --crate-type staticlib)
  set(library "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}enet${CMAKE_STATIC_LIBRARY_SUFFIX}")
  if(WIN32)
    target_link_libraries(enet INTERFACE ws2_32 winmm ntdll userenv dbghelp)
  elseif(NOT APPLE)
    find_package(Threads REQUIRED)
    target_link_libraries(enet INTERFACE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
    # Lets it link beside another Rust static library.
    set(library "${CMAKE_CURRENT_BINARY_DIR}/libenet.a")
    set(finish COMMAND "${CMAKE_OBJCOPY}" --preserve-dates @packaging/static.flags "${built}/libenet.a" "${library}")
  endif()
endif()

add_custom_target(enet_cargo ALL
  COMMAND ${build}
  ${finish}
  BYPRODUCTS "${library}" ${import_library}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

add_dependencies(enet enet_cargo)
set_target_properties(enet PROPERTIES IMPORTED_LOCATION "${library}")
target_include_directories(enet INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
add_library(enet::enet ALIAS enet)
