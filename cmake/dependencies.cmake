include(FetchContent)

# Eigen's own CMake project brings its tests and options along, so only its headers are taken.
FetchContent_Declare(Eigen3 SYSTEM SOURCE_SUBDIR headers-only
  URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz)
FetchContent_Declare(CLI11 SYSTEM URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz)
FetchContent_Declare(nlohmann_json SYSTEM URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz)
# zlib's own CMake project renames a file in its sources and builds examples, so only its sources are taken.
FetchContent_Declare(zlib SYSTEM SOURCE_SUBDIR sources-only
  URL https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz)
FetchContent_Declare(utf8proc SYSTEM SOURCE_SUBDIR sources-only
  URL https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz)
FetchContent_Declare(Catch2 SYSTEM URL https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz)
FetchContent_Declare(benchmark SYSTEM URL https://github.com/google/benchmark/archive/refs/tags/v1.8.5.tar.gz)

# Takes the installed package, or else fetches the pinned release. It asks for no version, because a request
# would reject the next major release.
macro(drrec_need package)
  find_package(${package} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "drrec: ${package} is not installed; fetching its pinned release")
    set(BENCHMARK_ENABLE_TESTING OFF)
    FetchContent_MakeAvailable(${package})
    if("${package}" STREQUAL "Eigen3" AND NOT TARGET Eigen3::Eigen)
      add_library(Eigen3::Eigen INTERFACE IMPORTED GLOBAL)
      target_include_directories(Eigen3::Eigen INTERFACE ${eigen3_SOURCE_DIR})
    endif()
  endif()
endmacro()

# As drrec_need, for a library that CMake finds by a module of its own.
macro(drrec_need_zlib)
  find_package(ZLIB QUIET)
  if(NOT TARGET ZLIB::ZLIB)
    message(STATUS "drrec: zlib is not installed; fetching its pinned release")
    enable_language(C)
    FetchContent_MakeAvailable(zlib)
    file(GLOB drrec_zlib_sources ${zlib_SOURCE_DIR}/*.c)
    add_library(drrec_zlib STATIC ${drrec_zlib_sources})
    add_library(ZLIB::ZLIB ALIAS drrec_zlib)
    set_target_properties(drrec_zlib PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(drrec_zlib SYSTEM PUBLIC $<BUILD_INTERFACE:${zlib_SOURCE_DIR}>)
    target_compile_definitions(drrec_zlib PRIVATE HAVE_UNISTD_H)
  endif()
endmacro()

# The same for utf8proc, of which Debian has no CMake package. It gives drrec::text.
macro(drrec_need_utf8proc)
  drrec_add_text_target()
  if(NOT TARGET drrec::text)
    message(STATUS "drrec: utf8proc is not installed; fetching its pinned release")
    enable_language(C)
    FetchContent_MakeAvailable(utf8proc)
    add_library(drrec_utf8proc STATIC ${utf8proc_SOURCE_DIR}/utf8proc.c)
    set_target_properties(drrec_utf8proc PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(drrec_utf8proc SYSTEM PUBLIC $<BUILD_INTERFACE:${utf8proc_SOURCE_DIR}>)
    target_compile_definitions(drrec_utf8proc PUBLIC UTF8PROC_STATIC)
    add_library(drrec::text INTERFACE IMPORTED GLOBAL)
    target_link_libraries(drrec::text INTERFACE drrec::drrec drrec_utf8proc)
  endif()
endmacro()
