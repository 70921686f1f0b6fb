# Builds the C API with Cargo, as a subproject or to be installed. See docs/c-api.md.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(floatfold VERSION ${version} LANGUAGES C)

set(FLOATFOLD_PROFILE lto CACHE STRING "Cargo's profile: lto, release, or dev, which builds soonest and runs slowly")
set(FLOATFOLD_RUST_TARGET "" CACHE STRING "Rust's target triple, when cross-compiling")
set(FLOATFOLD_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(FLOATFOLD_CARGO cargo HINTS ENV CARGO_HOME "$ENV{HOME}/.cargo" PATH_SUFFIXES bin REQUIRED)
cmake_path(GET FLOATFOLD_CARGO PARENT_PATH rust_dir)
find_program(FLOATFOLD_RUSTC rustc HINTS "${rust_dir}" REQUIRED)

if(FLOATFOLD_RUST_TARGET)
  set(for_target --target ${FLOATFOLD_RUST_TARGET})
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "To cross-compile floatfold, set FLOATFOLD_RUST_TARGET.")
else()
  set(for_target "")
endif()

# The static library needs the system libraries of Rust's own, which rustc names.
file(WRITE "${PROJECT_BINARY_DIR}/empty.rs" "")
execute_process(
  COMMAND "${FLOATFOLD_RUSTC}" ${for_target} --crate-type staticlib --print native-static-libs empty.rs -o empty.a
  WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" ERROR_VARIABLE said)
if(NOT said MATCHES "native-static-libs: ([^\r\n]*)")
  message(FATAL_ERROR "rustc failed:\n${said}")
endif()
set(system_flags "${CMAKE_MATCH_1}")
string(REPLACE " " ";" floatfold_SYSTEM_LIBRARIES "${system_flags}")
list(FILTER floatfold_SYSTEM_LIBRARIES EXCLUDE REGEX "^/")

string(REGEX REPLACE "^dev$" debug folder ${FLOATFOLD_PROFILE})
cmake_path(APPEND FLOATFOLD_TARGET_DIR ${FLOATFOLD_RUST_TARGET} ${folder} OUTPUT_VARIABLE built)
set(floatfold_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
set(floatfold_LIBRARY_DIR "${PROJECT_BINARY_DIR}/lib")
configure_file(src/capi/floatfold.h include/floatfold.h COPYONLY)
file(MAKE_DIRECTORY "${floatfold_LIBRARY_DIR}")

set(floatfold_STATIC ${CMAKE_STATIC_LIBRARY_PREFIX}floatfold${CMAKE_STATIC_LIBRARY_SUFFIX})
set(libraries "${floatfold_LIBRARY_DIR}/${floatfold_STATIC}")
set(kinds --crate-type staticlib)
set(copy COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/${floatfold_STATIC}" "${libraries}")
set(floatfold_SHARED "")
if(UNIX)
  # The number goes up when a change breaks programs that are already linked.
  set(abi 0)
  if(APPLE)
    set(floatfold_SHARED libfloatfold.${abi}.dylib)
    set(floatfold_SONAME @rpath/${floatfold_SHARED})
    set(naming -install_name)
  else()
    set(floatfold_SHARED libfloatfold.so.${abi})
    set(floatfold_SONAME ${floatfold_SHARED})
    set(naming -soname)
  endif()
  set(link_name libfloatfold${CMAKE_SHARED_LIBRARY_SUFFIX})
  set(shared "${floatfold_LIBRARY_DIR}/${floatfold_SHARED}")
  list(APPEND libraries "${shared}")
  list(APPEND kinds --crate-type cdylib -- -Clink-arg=-Wl,${naming},${floatfold_SONAME})
  list(APPEND copy COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/${link_name}" "${shared}")
  file(CREATE_LINK ${floatfold_SHARED} "${floatfold_LIBRARY_DIR}/${link_name}" SYMBOLIC)
endif()

# Cargo knows what is out of date, so it always runs.
add_custom_target(floatfold-cargo ALL
  COMMAND "${FLOATFOLD_CARGO}" rustc --locked --lib --no-default-features --features capi
    --profile ${FLOATFOLD_PROFILE} --target-dir "${FLOATFOLD_TARGET_DIR}" ${for_target} ${kinds}
  ${copy}
  BYPRODUCTS ${libraries}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

set(floatfold_SCOPE GLOBAL)
include(cmake/floatfold-targets.cmake)
foreach(target IN LISTS floatfold_TARGETS)
  add_dependencies(${target} floatfold-cargo)
endforeach()

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(FLOATFOLD_INSTALL "Install the header, the libraries and the package files" ${is_top_level})
if(FLOATFOLD_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/floatfold")
  configure_package_config_file(cmake/floatfold-config.cmake.in package/floatfold-config.cmake
    INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
    NO_CHECK_REQUIRED_COMPONENTS_MACRO)
  write_basic_package_version_file(package/floatfold-config-version.cmake COMPATIBILITY SameMajorVersion)
  file(RELATIVE_PATH to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file(cmake/floatfold.pc.in floatfold.pc @ONLY)
  install(DIRECTORY "${floatfold_INCLUDE_DIR}/" TYPE INCLUDE)
  install(DIRECTORY "${floatfold_LIBRARY_DIR}/" TYPE LIB USE_SOURCE_PERMISSIONS)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_dir}")
  install(FILES cmake/floatfold-targets.cmake DESTINATION "${package_dir}")
  install(FILES "${PROJECT_BINARY_DIR}/floatfold.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()
