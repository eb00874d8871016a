# Chooses the Rust target that matches the C compiler, or stops with what to do.

# The compiler knows best: -m32, -A Win32, CMAKE_OSX_ARCHITECTURES and toolchain files all reach it.
function(enet_ask_c_compiler result)
  set(program "${PROJECT_BINARY_DIR}/rust-target.bin")
  try_compile(ENET_TARGET_PROBE "${PROJECT_BINARY_DIR}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rust-target.c"
    COPY_FILE "${program}" OUTPUT_VARIABLE log)
  if(NOT ENET_TARGET_PROBE)
    message(FATAL_ERROR "libenet-rs cannot ask the C compiler for its target. Set ENET_CARGO_TARGET.\n${log}")
  endif()
  file(STRINGS "${program}" found REGEX "rust-target\\[.*\\]" LIMIT_COUNT 1)
  string(REGEX REPLACE ".*rust-target\\[([^]]*)\\].*" "\\1" found "${found}")
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Runs the rustc that Cargo will run.
function(enet_ask_rustc result)
  set(rustc "$ENV{RUSTC}")
  if(NOT rustc)
    get_filename_component(beside_cargo "${ENET_CARGO}" DIRECTORY)
    find_program(ENET_RUSTC rustc HINTS "${beside_cargo}" REQUIRED)
    set(rustc "${ENET_RUSTC}")
  endif()
  execute_process(COMMAND "${rustc}" ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    RESULT_VARIABLE failed OUTPUT_VARIABLE printed ERROR_VARIABLE log OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "libenet-rs cannot use ${rustc}: ${failed}\n${log}")
  endif()
  set(${result} "${printed}" PARENT_SCOPE)
endfunction()

function(enet_choose_rust_target result pointer_bits)
  list(LENGTH CMAKE_OSX_ARCHITECTURES architectures)
  if(APPLE AND architectures GREATER 1)
    message(FATAL_ERROR "libenet-rs builds one of CMAKE_OSX_ARCHITECTURES at a time. Join the results with lipo.")
  endif()

  set(target "${ENET_CARGO_TARGET}")
  if(NOT target)
    enet_ask_c_compiler(target)
    enet_ask_rustc(host --print host-tuple)
    # Some distributions put their own name in the host's, as in x86_64-alpine-linux-musl.
    string(REGEX REPLACE "-[^-]+-linux-" "-unknown-linux-" plain_host "${host}")
    if(target STREQUAL plain_host OR (target MATCHES "[?]" AND NOT CMAKE_CROSSCOMPILING))
      set(target "${host}")
    elseif(target MATCHES "[?]")
      message(FATAL_ERROR "libenet-rs does not know Rust's name for this target (${target}). "
        "Set ENET_CARGO_TARGET to one from `rustc --print target-list`.")
    endif()
  endif()

  enet_ask_rustc(libraries --print target-libdir --target "${target}")
  if(NOT EXISTS "${libraries}")
    message(FATAL_ERROR "libenet-rs needs Rust's standard library for ${target}. Run:\n  rustup target add ${target}")
  endif()
  message(STATUS "libenet-rs: building for ${target}")

  enet_ask_rustc(settings --print cfg --target "${target}")
  string(REGEX MATCH "target_pointer_width=\"([0-9]+)\"" _ "${settings}")
  set(${pointer_bits} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  set(${result} "${target}" PARENT_SCOPE)
endfunction()
